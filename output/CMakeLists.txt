file(GLOB page_sources CONFIGURE_DEPENDS flamegraph/*.html flamegraph/*.css flamegraph/*.js)
add_custom_command(OUTPUT page.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=page.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/flamegraph/embed.cmake
  DEPENDS ${page_sources} flamegraph/embed.cmake)
# The linter reads the batches before anything is built.
set_source_files_properties(page.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

sampler_library(output
  allowance.cpp
  amounts.cpp
  call_tree.cpp
  file_errors.cpp
  format.cpp
  frames.cpp
  grouping.cpp
  idle.cpp
  input.cpp
  limits.cpp
  merge.cpp
  pattern.cpp
  profile.cpp
  selection.cpp
  statistics.cpp
  text.cpp
  text_file.cpp
  threads.cpp
  flamegraph/graph.cpp
  flamegraph/html.cpp
  flamegraph/svg.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/page.cpp
  formats/differential.cpp
  formats/folded_reader.cpp
  formats/folded_writer.cpp
  formats/gzip.cpp
  formats/llvm_sample.cpp
  formats/pprof_reader.cpp
  formats/pprof_values.cpp
  formats/pprof_writer.cpp
  formats/speedscope.cpp
  formats/symbol_order.cpp
  gate/blame.cpp
  gate/budgets.cpp
  gate/change.cpp
  gate/check_writer.cpp
  gate/comparison.cpp
  gate/diff_writer.cpp
  gate/identity.cpp
  gate/judgement.cpp
  gate/quantiles.cpp
  gate/runs.cpp
  reports/report.cpp
  reports/report_writer.cpp
  reports/table.cpp
  reports/tree_views.cpp)
target_link_libraries(sampler_output
  PRIVATE deps::deflate deps::protozero deps::re2 deps::utf8 deps::zlib deps::fmt deps::json)

if(WIN32)
  target_sources(sampler_output PRIVATE windows/files.cpp)
else()
  target_sources(sampler_output PRIVATE posix/files.cpp)
endif()
