# The programs that tests/e2e/platforms/windows_test.cpp runs under Wine.
add_executable(walk_oracle EXCLUDE_FROM_ALL walk_oracle.cpp)
target_link_libraries(walk_oracle PRIVATE sampler_unwind dbghelp)
add_executable(launcher EXCLUDE_FROM_ALL launcher.cpp)
target_link_libraries(launcher PRIVATE sampler_attach)
add_dependencies(walk_oracle launcher)

# The tests build these themselves. This target only tells the linter how to read them.
add_library(profiled_programs OBJECT EXCLUDE_FROM_ALL shop.c driver.c)
