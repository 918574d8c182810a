#include "attach/target/thread.h"

namespace sampler::attach {

std::string_view state_name(ThreadState state) {
  switch (state) {
    case ThreadState::running: return "running";
    case ThreadState::queued: return "queued";
    case ThreadState::sleeping: return "sleeping";
    case ThreadState::disk_wait: return "disk wait";
    case ThreadState::stopped: return "stopped";
    case ThreadState::exited: break;
  }
  return "exited";
}

bool passes(const ThreadFilter& filter, const ThreadLabel& thread, const std::string& runtimes_name) {
  if (!filter || filter(thread)) return true;
  ThreadLabel renamed = thread;
  renamed.thread_name = runtimes_name;
  return !runtimes_name.empty() && filter(renamed);
}

}  // namespace sampler::attach
