#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <variant>

#include "attach/sample.h"
#include "attach/thread_watch.h"
#include "cli/recorder/recording.h"

namespace sampler::cli {

// The thread that unwinds, counts and names while the engine samples. It owns the recording, and with it libdwarf,
// until `finish` returns.
class Worker final : public attach::SampleSink {
 public:
  // Both are called on that thread.
  struct Callbacks {
    std::function<void()> report;  // a few times a second
    std::function<void()> save;    // after each cut
  };

  // `stop` is set if the work fails.
  Worker(Recording& recording, Callbacks callbacks, std::atomic<bool>& stop);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() override { finish(); }

  void accept(attach::Batch batch) override;
  void cut(attach::SamplingStats stats) override;
  bool is_behind() const override;

  // Waits until all batches are counted and named, or the worker is stuck. Returns the failure, if there was one.
  std::exception_ptr finish();
  bool is_stuck() const { return is_stuck_; }

 private:
  using Job = std::variant<attach::Batch, std::unique_ptr<attach::SamplingStats>>;

  using Held = std::variant<WalkedBatch, std::unique_ptr<attach::SamplingStats>>;

  void enqueue(Job job);
  void hold(Job job);
  void count_what_is_ready();
  void work();

  Recording& recording_;
  Callbacks callbacks_;
  // What waits for a runtime to tell of its time, and what came after that. Only the worker's thread uses these.
  std::deque<Held> held_;
  std::size_t held_bytes_ = 0;
  bool has_told_of_walk_ = false;
  bool is_first_batch_ = true;  // the sampling thread's
  std::promise<void> has_walked_;
  std::future<void> first_walk_ = has_walked_.get_future();
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> queue_;
  std::atomic<std::size_t> queued_bytes_ = 0;
  bool finishing_ = false;
  std::exception_ptr failure_;
  attach::ThreadWatch watch_;
  bool is_stuck_ = false;
  std::promise<void> has_ended_;
  std::future<void> end_ = has_ended_.get_future();
  std::thread thread_;
};

}  // namespace sampler::cli
