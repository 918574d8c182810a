#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "attach/sample.h"
#include "cli/recorder/stack_counts.h"

namespace sampler::cli {

// The thread that unwinds, counts and names while the engine samples. It owns `counts` and `names`, and with them
// libdwarf, until `finish` returns.
class Worker final : public attach::SampleSink {
 public:
  // `report` is called on that thread a few times a second. `stop` is set if the work fails.
  Worker(StackCounts& counts, FrameNames& names, std::function<void()> report, std::atomic<bool>& stop);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() override { finish(); }

  void accept(attach::Batch batch) override;
  bool is_behind() const override;

  // Waits until all batches are counted. Returns the failure, if there was one.
  std::exception_ptr finish();

 private:
  void work();

  StackCounts& counts_;
  FrameNames& names_;
  std::function<void()> report_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<attach::Batch> queue_;
  std::atomic<std::size_t> queued_bytes_ = 0;
  bool finishing_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace sampler::cli
