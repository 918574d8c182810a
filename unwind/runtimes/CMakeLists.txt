sampler_library(runtimes runtime_set.cpp dotnet/method_log.cpp dotnet/traced.cpp)
target_link_libraries(sampler_runtimes PUBLIC sampler_unwind PRIVATE deps::fmt Threads::Threads)

if(WIN32)
  target_sources(sampler_runtimes PRIVATE windows/detectors.cpp)
else()
  target_sources(sampler_runtimes PRIVATE
    code_copy.cpp
    target_memory.cpp
    jit_maps/followed_map.cpp
    jit_maps/jit_maps.cpp
    python/code_objects.cpp
    python/frame_reader.cpp
    python/layout.cpp
    python/plumbing.cpp
    python/python.cpp
    linux/${SAMPLER_CPU}/detectors.cpp)
endif()
if(NOT WIN32 AND SAMPLER_CPU STREQUAL "x86_64")
  target_sources(sampler_runtimes PRIVATE
    dotnet/activity_log.cpp
    dotnet/code_block.cpp
    dotnet/diagnostics_socket.cpp
    dotnet/dotnet.cpp
    dotnet/event_pipe.cpp
    dotnet/nettrace.cpp
    dotnet/runtime_objects.cpp
    hotspot/code_cache.cpp
    hotspot/hotspot.cpp
    hotspot/layout.cpp
    hotspot/methods.cpp
    hotspot/scopes.cpp
    hotspot/stepper.cpp
    hotspot/thread_names.cpp
    mono/aot_image.cpp
    mono/collector.cpp
    mono/exports.cpp
    mono/mono.cpp
    mono/tables.cpp
    node/compiled_code.cpp
    node/frame_reader.cpp
    node/functions.cpp
    node/heap.cpp
    node/layout.cpp
    node/node.cpp
    node/stepper.cpp)
endif()
