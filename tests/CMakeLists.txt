find_package(Catch2 REQUIRED)
include(Catch)
set(CMAKE_UNITY_BUILD OFF)

add_library(test_support STATIC support/child.cpp support/languages.cpp support/managed.cpp support/profiles.cpp
  support/script.cpp support/toolchain.cpp support/traces.cpp)
target_link_libraries(test_support PUBLIC sampler_settings sampler_attach sampler_output deps::fmt)
target_compile_definitions(test_support PRIVATE
  SAMPLER_SOURCE_DIR="${PROJECT_SOURCE_DIR}" SAMPLER_BINARY_DIR="${PROJECT_BINARY_DIR}")
# Tests wait on other programs, so optimising them would only slow the build.
target_compile_options(test_support PUBLIC -O0 -g0)

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC test_support Catch2::Catch2)

# The time limit is for hangs. On a busy host, a test of eight runtimes needs minutes to get its samples.
function(add_tests program label spec prefix)
  catch_discover_tests(${program} TEST_SPEC ${spec} TEST_PREFIX "${prefix}:"
    PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 600 ${ARGN})
endfunction()

function(sampler_tests name)
  add_executable(${name}_tests ${ARGN})
  # Reading Catch2 and the JSON library is most of the work of compiling a test.
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
  target_link_libraries(${name}_tests PRIVATE test_main test_support deps::json)
  add_tests(${name}_tests ${name} "~[long]" ${name})
endfunction()

file(GLOB unit_sources CONFIGURE_DEPENDS attach/*.cpp cli/*.cpp output/*.cpp symbols/*.cpp unwind/*.cpp)
file(GLOB harnesses CONFIGURE_DEPENDS fuzz/harnesses.cpp fuzz/readers.cpp fuzz/runtime_*.cpp fuzz/waits/*.cpp)
sampler_tests(unit ${unit_sources} fuzz/found_test.cpp ${harnesses})
target_link_libraries(unit_tests PRIVATE sampler_cli deps::dwarf deps::protozero)

file(GLOB_RECURSE e2e_sources CONFIGURE_DEPENDS e2e/*.cpp)
sampler_tests(e2e ${e2e_sources})
target_link_libraries(e2e_tests PRIVATE deps::re2 sampler_symbols)
add_dependencies(e2e_tests sampler)
add_tests(e2e_tests long "[long]" long)
# Those ran with --engine ptrace. Whatever is about stacks or shares must hold for the default engine too.
add_tests(e2e_tests e2e "[auto]~[long]" auto ENVIRONMENT SAMPLER_TEST_ENGINE=auto)
add_tests(e2e_tests long "[auto][long]" long-auto ENVIRONMENT SAMPLER_TEST_ENGINE=auto)

add_executable(bench EXCLUDE_FROM_ALL
  bench/bench.cpp bench/crowd.cpp bench/feedback.cpp bench/gate.cpp bench/growth.cpp bench/losses.cpp
  bench/managed.cpp bench/measures.cpp bench/report.cpp bench/service.cpp bench/speed.cpp bench/stalls.cpp
  bench/stuck.cpp bench/timeline.cpp bench/web.cpp e2e/commands/page_profiles.cpp)
# Optimised, unlike the rest.
add_executable(time_unwinders EXCLUDE_FROM_ALL bench/time_unwinders.cpp)
target_link_libraries(time_unwinders PRIVATE sampler_unwind deps::fmt dw)
add_dependencies(bench time_unwinders)
add_executable(soak EXCLUDE_FROM_ALL bench/soak.cpp)
foreach(name bench soak)
  target_link_libraries(${name} PRIVATE test_support deps::json Threads::Threads)
  add_dependencies(${name} sampler)
endforeach()

# Links only with Clang; see `./dev fuzz`.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp ${harnesses})
target_link_libraries(fuzzer PRIVATE sampler_cli deps::dwarf deps::fmt)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
add_executable(write_traces EXCLUDE_FROM_ALL fuzz/write_traces.cpp)
target_link_libraries(write_traces PRIVATE test_support)

# The tests build these themselves, in many ways. This target only tells the linter how to read them.
file(GLOB profiled_programs targets/*.c targets/*.cpp targets/*/*.c bench/*.c)
add_library(profiled_programs OBJECT EXCLUDE_FROM_ALL ${profiled_programs})
target_compile_definitions(profiled_programs PRIVATE _GNU_SOURCE)
target_include_directories(profiled_programs SYSTEM PRIVATE ${SAMPLER_BRIDGE_HEADERS})
