find_package(Catch2 REQUIRED)
include(Catch)
set(CMAKE_UNITY_BUILD OFF)

add_library(test_support STATIC support/child.cpp support/languages.cpp support/managed.cpp support/profiles.cpp
  support/toolchain.cpp support/traces.cpp)
target_link_libraries(test_support PUBLIC sampler_settings sampler_attach sampler_output deps::fmt)
target_compile_definitions(test_support PRIVATE
  SAMPLER_SOURCE_DIR="${PROJECT_SOURCE_DIR}" SAMPLER_BINARY_DIR="${PROJECT_BINARY_DIR}")
# Tests wait on other programs, so optimising them would only slow the build.
target_compile_options(test_support PUBLIC -O0 -g0)

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC test_support Catch2::Catch2)

function(sampler_tests name)
  add_executable(${name}_tests ${ARGN})
  target_link_libraries(${name}_tests PRIVATE test_main test_support deps::json)
  catch_discover_tests(${name}_tests TEST_PREFIX "${name}:" PROPERTIES LABELS ${name} SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

sampler_tests(unit
  attach/etl_test.cpp
  attach/etw_engine_test.cpp
  attach/formats_test.cpp
  attach/sampling_test.cpp
  cli/units_test.cpp
  fuzz/found_test.cpp
  fuzz/harnesses.cpp
  fuzz/readers.cpp
  fuzz/runtime_formats.cpp
  fuzz/runtime_memory.cpp
  output/budgets_test.cpp
  output/feedback_test.cpp
  output/files_test.cpp
  output/formats_test.cpp
  output/gate_test.cpp
  output/input_test.cpp
  output/properties_test.cpp
  output/reports_test.cpp
  symbols/elf_test.cpp
  symbols/jit_test.cpp
  symbols/oracles_test.cpp
  unwind/code_test.cpp
  unwind/dotnet_test.cpp
  unwind/pe_test.cpp
  unwind/unwind_test.cpp)
target_link_libraries(unit_tests PRIVATE sampler_cli deps::dwarf deps::protozero)

sampler_tests(e2e
  e2e/arm64_test.cpp
  e2e/ci_recipe_test.cpp
  e2e/command_line_test.cpp
  e2e/consumers_test.cpp
  e2e/debug_files_test.cpp
  e2e/dotnet_test.cpp
  e2e/dump_test.cpp
  e2e/events_test.cpp
  e2e/harm_test.cpp
  e2e/intervals_test.cpp
  e2e/jit_maps_test.cpp
  e2e/language_details_test.cpp
  e2e/language_peers_test.cpp
  e2e/language_recording.cpp
  e2e/languages_test.cpp
  e2e/lifecycle_test.cpp
  e2e/managed_recording.cpp
  e2e/managed_stacks_test.cpp
  e2e/mono_test.cpp
  e2e/packages_test.cpp
  e2e/production_test.cpp
  e2e/reading_test.cpp
  e2e/real_programs_test.cpp
  e2e/recording.cpp
  e2e/runtime_events_test.cpp
  e2e/saving_test.cpp
  e2e/stacks_test.cpp
  e2e/toolchains_test.cpp
  e2e/top_test.cpp
  e2e/traces_test.cpp
  e2e/weights_test.cpp
  e2e/windows_test.cpp)
target_link_libraries(e2e_tests PRIVATE deps::re2 sampler_symbols)
add_dependencies(e2e_tests sampler)
# Those ran with --engine ptrace. Whatever is about stacks or shares must hold for the default engine too.
catch_discover_tests(e2e_tests TEST_SPEC "[auto]" TEST_PREFIX "auto:"
  PROPERTIES LABELS e2e SKIP_RETURN_CODE 77 TIMEOUT 300 ENVIRONMENT SAMPLER_TEST_ENGINE=auto)

add_executable(bench EXCLUDE_FROM_ALL
  bench/bench.cpp bench/feedback.cpp bench/gate.cpp bench/growth.cpp bench/managed.cpp bench/measures.cpp
  bench/report.cpp bench/speed.cpp)
# Optimised, unlike the rest.
add_executable(time_unwinders EXCLUDE_FROM_ALL bench/time_unwinders.cpp)
target_link_libraries(time_unwinders PRIVATE sampler_unwind deps::fmt dw)
add_dependencies(bench time_unwinders)
add_executable(soak EXCLUDE_FROM_ALL bench/soak.cpp)
foreach(name bench soak)
  target_link_libraries(${name} PRIVATE test_support Threads::Threads)
  add_dependencies(${name} sampler)
endforeach()

# Links only with Clang; see `./dev fuzz`.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp fuzz/harnesses.cpp fuzz/readers.cpp fuzz/runtime_formats.cpp
  fuzz/runtime_memory.cpp)
target_link_libraries(fuzzer PRIVATE sampler_cli deps::dwarf deps::fmt)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
add_executable(write_traces EXCLUDE_FROM_ALL fuzz/write_traces.cpp)
target_link_libraries(write_traces PRIVATE test_support)

# The tests build these themselves, in many ways. This target only tells the linter how to read them.
file(GLOB profiled_programs targets/*.c targets/*.cpp targets/managed/*.c bench/*.c)
add_library(profiled_programs OBJECT EXCLUDE_FROM_ALL ${profiled_programs})
target_compile_definitions(profiled_programs PRIVATE _GNU_SOURCE)
target_include_directories(profiled_programs SYSTEM PRIVATE ${SAMPLER_BRIDGE_HEADERS})
