#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "cli/recorder/recording.h"

namespace sampler::cli {

// Does all writing while a recording goes on, so that a disk or terminal that stalls holds up nothing else.
class WriterThread {
 public:
  struct Jobs {
    std::function<bool(Recording::Result)> save;  // false if the profile could not be written
    std::function<void()> show_progress;          // a few times a second; may be null
  };

  // `stop` is set if a job throws.
  WriterThread(Jobs jobs, std::atomic<bool>& stop);
  WriterThread(const WriterThread&) = delete;
  WriterThread& operator=(const WriterThread&) = delete;
  ~WriterThread() { finish(); }

  // One at a time. `done` is called on this thread, with whether it was written.
  void write(Recording::Result result, std::function<void(bool)> done);

  // Waits for the write that is under way.
  void finish();
  const std::exception_ptr& failure() const { return failure_; }

 private:
  void work(std::atomic<bool>& stop);

  Jobs jobs_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Recording::Result> result_;
  std::function<void(bool)> done_;
  bool is_closed_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace sampler::cli
