sampler_library(unwind
  expression.cpp
  go_frames.cpp
  rule_cache.cpp
  step.cpp
  unwind.cpp
  x86_64/code_patterns.cpp
  x86_64/frame_shape.cpp
  x86_64/generated_frames.cpp
  x86_64/shape_map.cpp)
target_link_libraries(sampler_unwind PUBLIC sampler_attach sampler_symbols PRIVATE deps::capstone)

add_subdirectory(runtimes)
