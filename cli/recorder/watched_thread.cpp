#include "cli/recorder/watched_thread.h"

#include "cli/signals.h"

namespace sampler::cli {

WatchedThread::WatchedThread(std::function<void()> work, std::atomic<bool>& stop) {
  thread_ = start_background_thread([this, work = std::move(work), &stop] {
    watch_.watch_this_thread();
    try {
      work();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      stop = true;
    }
    has_ended_.set_value();
  });
}

void WatchedThread::join() {
  while (thread_.joinable()) {
    if (end_.wait_for(attach::ThreadWatch::interval) == std::future_status::ready) {
      thread_.join();
    } else if (watch_.stuck_for() >= attach::ThreadWatch::patience) {
      watch_.abandon();
      thread_.detach();
      is_stuck_ = true;
    }
  }
}

}  // namespace sampler::cli
