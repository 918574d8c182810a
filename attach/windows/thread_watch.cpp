#include "attach/thread_watch.h"

// Windows does not show what a thread waits for, so none counts as stuck.
namespace sampler::attach {

void ThreadWatch::watch_this_thread() {}

std::chrono::milliseconds ThreadWatch::stuck_for() { return {}; }

void ThreadWatch::abandon() const {}

}  // namespace sampler::attach
