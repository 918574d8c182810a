#include "cli/recorder/writer_thread.h"

#include "cli/signals.h"

namespace sampler::cli {

WriterThread::WriterThread(Jobs jobs, std::atomic<bool>& stop)
    : jobs_(std::move(jobs)), thread_(start_background_thread([this, &stop] { work(stop); })) {}

void WriterThread::write(Recording::Result result, std::function<void(bool)> done) {
  {
    const std::lock_guard lock(mutex_);
    result_ = std::move(result);
    done_ = std::move(done);
  }
  changed_.notify_one();
}

void WriterThread::finish() {
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void WriterThread::work(std::atomic<bool>& stop) {
  const auto has_work = [&] { return result_ || is_closed_; };
  for (;;) {
    std::unique_lock lock(mutex_);
    if (jobs_.show_progress) {
      changed_.wait_for(lock, std::chrono::milliseconds(250), has_work);
    } else {
      changed_.wait(lock, has_work);
    }
    if (is_closed_ && !result_) return;
    std::optional<Recording::Result> result = std::exchange(result_, {});
    const std::function<void(bool)> done = std::exchange(done_, {});
    lock.unlock();

    bool is_written = false;
    try {
      is_written = result && jobs_.save(std::move(*result));
      if (jobs_.show_progress) jobs_.show_progress();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      stop = true;
    }
    if (done) done(is_written);
  }
}

}  // namespace sampler::cli
