#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <future>
#include <thread>

#include "attach/stuck_detector.h"

namespace sampler::cli {

// A background thread that reads the target or its files, and so may get stuck in the kernel for good.
class AbandonableThread {
 public:
  // `stop` is set if `work` throws.
  AbandonableThread(std::function<void()> work, std::atomic<bool>& stop);
  AbandonableThread(const AbandonableThread&) = delete;
  AbandonableThread& operator=(const AbandonableThread&) = delete;
  ~AbandonableThread() { join(); }

  // Waits until `work` has returned, or is stuck. Nothing that a stuck thread uses may be freed.
  void join();

  // After `join`.
  bool is_stuck() const { return is_stuck_; }
  const std::exception_ptr& failure() const { return failure_; }

 private:
  attach::StuckDetector detector_;
  bool is_stuck_ = false;
  std::exception_ptr failure_;
  std::promise<void> has_ended_;
  std::future<void> end_ = has_ended_.get_future();
  std::thread thread_;
};

}  // namespace sampler::cli
