sampler_library(attach
  code_history.cpp
  histogram.cpp
  image.cpp
  memory_map.cpp
  sampling_stats.cpp
  thread.cpp
  utf16.cpp
  etw/decoder.cpp
  etw/etl_file.cpp
  etw/etl_zip.cpp
  etw/etw_engine.cpp
  etw/event.cpp
  etw/lz77.cpp
  etw/machine.cpp
  etw/session.cpp
  etw/stack_joiner.cpp
  etw/traced_process.cpp)
target_link_libraries(sampler_attach PRIVATE deps::minizip deps::utf8 fmt::fmt Threads::Threads)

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
elseif(WIN32 AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_sources(sampler_attach PRIVATE
    windows/command.cpp
    windows/diagnosis.cpp
    windows/engines.cpp
    windows/find_process.cpp
    windows/image_list.cpp
    windows/inspection.cpp
    windows/last_resort.cpp
    windows/mapped_file.cpp
    windows/sampled_process.cpp
    windows/sampled_thread.cpp
    windows/suspend_engine.cpp
    windows/system_calls.cpp
    windows/thread_reader.cpp
    windows/trace_calls.cpp
    windows/win32.cpp
    windows/windows_process.cpp)
  target_link_libraries(sampler_attach PRIVATE winmm)
else()
  message(FATAL_ERROR "sampler builds for Linux and Windows on x86-64 only")
endif()
