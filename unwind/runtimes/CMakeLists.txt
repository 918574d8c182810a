sampler_library(runtimes .)
target_link_libraries(sampler_runtimes PUBLIC sampler_unwind PRIVATE deps::fmt deps::utf8 Threads::Threads)

# A runtime is a folder.
if(WIN32)
  sampler_folders(runtimes windows)
else()
  sampler_folders(runtimes linux/${SAMPLER_CPU} go hotspot hotspot/${SAMPLER_CPU} jit_maps node node/${SAMPLER_CPU}
    python python/waits)
endif()
if(NOT WIN32 AND SAMPLER_CPU STREQUAL "x86_64")
  sampler_folders(runtimes dotnet mono php ruby vm)
else()
  # What a trace of .NET needs.
  target_sources(sampler_runtimes PRIVATE
    dotnet/collection_log.cpp dotnet/event_log.cpp dotnet/managed_roles.cpp dotnet/method_log.cpp dotnet/nettrace.cpp
    dotnet/trace_file.cpp dotnet/traced.cpp dotnet/version.cpp)
endif()
