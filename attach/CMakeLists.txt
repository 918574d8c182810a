sampler_library(attach code_history.cpp histogram.cpp memory_map.cpp sampling_stats.cpp thread.cpp)
target_link_libraries(sampler_attach PRIVATE fmt::fmt Threads::Threads)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_sources(sampler_attach PRIVATE
    linux/batcher.cpp
    linux/broken_call.cpp
    linux/capture.cpp
    linux/child_finder.cpp
    linux/command.cpp
    linux/connection.cpp
    linux/descriptor_names.cpp
    linux/diagnosis.cpp
    linux/engines.cpp
    linux/event_feed.cpp
    linux/find_process.cpp
    linux/growing_file.cpp
    linux/held_thread.cpp
    linux/inspection.cpp
    linux/linux_process.cpp
    linux/mapped_file.cpp
    linux/memory_image.cpp
    linux/perf_event.cpp
    linux/permission.cpp
    linux/proc_formats.cpp
    linux/procfs.cpp
    linux/tick_engine.cpp
    linux/sampled_process.cpp
    linux/sampled_thread.cpp
    linux/stack_copier.cpp
    linux/stop_judgement.cpp
    linux/system_calls.cpp
    linux/thread_files.cpp
    linux/thread_ledger.cpp
    linux/tracer_thread.cpp
    linux/wait_details.cpp)
else()
  message(FATAL_ERROR "sampler builds for Linux on x86-64 only")
endif()
