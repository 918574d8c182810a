sampler_library(runtimes runtime_set.cpp)
target_link_libraries(sampler_runtimes PUBLIC sampler_unwind PRIVATE deps::fmt Threads::Threads)

# A runtime is a folder.
function(sampler_runtime_folders)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(sampler_runtimes PRIVATE ${sources})
endfunction()

if(WIN32)
  target_sources(sampler_runtimes PRIVATE windows/detectors.cpp)
else()
  target_sources(sampler_runtimes PRIVATE code_copy.cpp target_memory.cpp linux/${SAMPLER_CPU}/detectors.cpp)
  sampler_runtime_folders(go jit_maps python)
endif()
if(NOT WIN32 AND SAMPLER_CPU STREQUAL "x86_64")
  sampler_runtime_folders(dotnet hotspot mono node)
else()
  # What a trace of .NET needs.
  target_sources(sampler_runtimes PRIVATE dotnet/method_log.cpp dotnet/traced.cpp)
endif()
