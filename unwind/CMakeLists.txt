sampler_library(unwind
  expression.cpp
  go_callers.cpp
  go_frames.cpp
  go_stacks.cpp
  locator.cpp
  rule_cache.cpp
  step.cpp
  unwind.cpp
  ${SAMPLER_CPU}/code_patterns.cpp
  ${SAMPLER_CPU}/code_rules.cpp
  ${SAMPLER_CPU}/frame_shape.cpp
  ${SAMPLER_CPU}/go_code.cpp)
target_link_libraries(sampler_unwind PUBLIC sampler_attach sampler_symbols)
if(SAMPLER_CPU STREQUAL "x86_64")
  target_sources(sampler_unwind PRIVATE x86_64/frame_copies.cpp x86_64/generated_frames.cpp x86_64/shape_map.cpp)
  target_link_libraries(sampler_unwind PRIVATE deps::capstone)
endif()

add_subdirectory(runtimes)
