sampler_library(cli
  command_line.cpp
  debuginfod.cpp
  log.cpp
  module_advice.cpp
  reading.cpp
  thread_filter.cpp
  units.cpp
  commands/attach.cpp
  commands/check.cpp
  commands/convert.cpp
  commands/diff.cpp
  commands/doctor.cpp
  commands/dump.cpp
  commands/report.cpp
  commands/run.cpp
  commands/symbolize.cpp
  commands/top.cpp
  dump/deadlocks.cpp
  dump/json.cpp
  dump/text.cpp
  flags/flags.cpp
  flags/generate_flags.cpp
  flags/process_flags.cpp
  flags/reading_flags.cpp
  manual/completions.cpp
  manual/man_page.cpp
  recorder/destinations.cpp
  recorder/frame_names.cpp
  recorder/profile_builder.cpp
  recorder/recorder.cpp
  recorder/recording.cpp
  recorder/ring.cpp
  recorder/runtime_summary.cpp
  recorder/sample_walker.cpp
  recorder/stack_counts.cpp
  recorder/summary.cpp
  recorder/totals.cpp
  recorder/trace_import.cpp
  recorder/unnamed_modules.cpp
  recorder/wait_names.cpp
  recorder/worker.cpp
  top/activity.cpp
  top/live_table.cpp
  top/view.cpp)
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
    windows/memory_limit.cpp windows/no_debuginfod.cpp windows/screen.cpp windows/signals.cpp windows/terminal.cpp)
  add_executable(sampler windows/main.cpp)
else()
  target_sources(sampler_cli PRIVATE
    linux/debuginfod_find.cpp linux/memory_limit.cpp linux/screen.cpp linux/signals.cpp linux/terminal.cpp
    linux/terminal_keeper.cpp)
  target_link_libraries(sampler_cli PRIVATE deps::ncurses)
  add_executable(sampler linux/main.cpp)
endif()
target_link_libraries(sampler PRIVATE sampler_cli)
if(SAMPLER_STATIC)
  target_link_options(sampler PRIVATE -static -Wl,--gc-sections)
endif()
set_target_properties(sampler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

install(TARGETS sampler)
install(FILES ../LICENSE ../README.md DESTINATION share/doc/sampler)
install(DIRECTORY ../docs DESTINATION share/doc/sampler)
set(SAMPLER_NATIVE "" CACHE FILEPATH "For a cross build: a sampler that runs here, to generate the man page")
if(SAMPLER_NATIVE OR NOT CMAKE_CROSSCOMPILING)
  install(CODE "set(sampler_program \"$<IF:$<BOOL:${SAMPLER_NATIVE}>,${SAMPLER_NATIVE},$<TARGET_FILE:sampler>>\")")
  install(SCRIPT install.cmake)
endif()
