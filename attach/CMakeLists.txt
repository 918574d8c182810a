sampler_library(attach . base etw target)
target_link_libraries(sampler_attach PRIVATE deps::minizip deps::utf8 deps::fmt Threads::Threads)

if(WIN32)
  sampler_folders(attach windows windows/process windows/suspend)
  target_link_libraries(sampler_attach PRIVATE winmm)
else()
  sampler_folders(attach linux linux/bpf linux/inspect linux/kernel linux/kernel/${SAMPLER_CPU} linux/perf
    linux/process linux/ptrace linux/sampling linux/syscalls)
  include(linux/bpf/program.cmake)
endif()
