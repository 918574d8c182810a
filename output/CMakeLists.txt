file(GLOB page_sources CONFIGURE_DEPENDS flamegraph/*.html flamegraph/*.css flamegraph/*.js)
add_custom_command(OUTPUT page.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=page.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/flamegraph/embed.cmake
  DEPENDS ${page_sources} flamegraph/embed.cmake)
# The linter reads the batches before anything is built.
set_source_files_properties(page.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

sampler_library(output . base flamegraph formats gate imports io profile query reports source timeline)
target_sources(sampler_output PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
target_link_libraries(sampler_output
  PRIVATE deps::deflate deps::protozero deps::re2 deps::utf8 deps::zlib deps::fmt deps::json)

if(WIN32)
  sampler_folders(output io/windows)
else()
  sampler_folders(output io/posix)
endif()
