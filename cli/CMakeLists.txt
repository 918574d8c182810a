sampler_library(cli . aggregate commands compare dump export flags manual naming recorder resolve summary top)
set(version_file ${CMAKE_CURRENT_BINARY_DIR}/version.cpp)
add_custom_target(version BYPRODUCTS ${version_file} COMMENT "Looking up the commit"
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION} -DOUTPUT=${version_file}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/version.cmake)
add_dependencies(sampler_cli version)
target_sources(sampler_cli PRIVATE ${version_file})
set_source_files_properties(${version_file} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(sampler_cli
  PUBLIC sampler_attach sampler_symbols sampler_unwind sampler_runtimes sampler_output
  PRIVATE deps::cli11 deps::re2 deps::fmt deps::json deps::spdlog Threads::Threads)

if(WIN32)
  target_sources(sampler_cli PRIVATE
    windows/memory_limit.cpp windows/no_debuginfod.cpp windows/no_shell_command.cpp windows/screen.cpp
    windows/signals.cpp windows/terminal.cpp)
  add_executable(sampler windows/main.cpp)
else()
  target_sources(sampler_cli PRIVATE
    linux/debuginfod_find.cpp linux/memory_limit.cpp linux/screen.cpp linux/shell_command.cpp linux/signals.cpp
    linux/terminal.cpp linux/terminal_keeper.cpp)
  target_link_libraries(sampler_cli PRIVATE deps::ncurses)
  add_executable(sampler linux/main.cpp)
endif()
target_link_libraries(sampler PRIVATE sampler_cli)
if(SAMPLER_STATIC)
  target_link_options(sampler PRIVATE -static -Wl,--gc-sections)
endif()
set_target_properties(sampler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

install(TARGETS sampler)
if(NOT WIN32)
  install(FILES linux/systemd/sampler.service linux/systemd/sampler@.service DESTINATION lib/systemd/system)
endif()
install(FILES ../CONTRIBUTING.md ../LICENSE ../README.md DESTINATION share/doc/sampler)
install(DIRECTORY ../docs DESTINATION share/doc/sampler)
set(SAMPLER_NATIVE "" CACHE FILEPATH "For a cross build: a sampler that runs here, to generate the man page")
if(SAMPLER_NATIVE OR NOT CMAKE_CROSSCOMPILING)
  install(CODE "set(sampler_program \"$<IF:$<BOOL:${SAMPLER_NATIVE}>,${SAMPLER_NATIVE},$<TARGET_FILE:sampler>>\")")
  install(SCRIPT install.cmake)
endif()
