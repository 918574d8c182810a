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

}  // namespace sampler::attach
