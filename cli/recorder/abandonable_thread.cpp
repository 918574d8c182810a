#include "cli/recorder/abandonable_thread.h"

#include "cli/signals.h"

namespace sampler::cli {

AbandonableThread::AbandonableThread(std::function<void()> work, std::atomic<bool>& stop) {
  thread_ = start_background_thread([this, work = std::move(work), &stop] {
    detector_.watch_this_thread();
    try {
      work();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      stop = true;
    }
    has_ended_.set_value();
  });
}

void AbandonableThread::join() {
  while (thread_.joinable()) {
    if (end_.wait_for(attach::StuckDetector::interval) == std::future_status::ready) {
      thread_.join();
    } else if (detector_.stuck_for() >= attach::StuckDetector::patience) {
      detector_.abandon();
      thread_.detach();
      is_stuck_ = true;
    }
  }
}

}  // namespace sampler::cli
