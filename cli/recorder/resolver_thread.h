#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <variant>

#include "cli/recorder/naming_thread.h"

namespace sampler::cli {

// Resolves and counts while the engine samples, and hands each interval to the naming thread, for which it never
// waits.
class ResolverThread final : public attach::BatchSink {
 public:
  // It keeps `samples` up to date, and sets `stop` if it fails.
  ResolverThread(const RecordOptions& options, NamingThread& naming, std::atomic<std::uint64_t>& samples,
                 std::atomic<bool>& stop, ResolverEnvironment environment = {});
  ResolverThread(const ResolverThread&) = delete;
  ResolverThread& operator=(const ResolverThread&) = delete;
  ~ResolverThread() override;

  void accept(attach::Batch batch) override;
  void end_interval(attach::SamplingStats stats) override { enqueue_interval_end(stats, false); }

  // Waits until all is counted, or the thread is stuck or has failed. Returns the last interval in any case.
  Counter::Handover finish(const attach::SamplingStats& last);

  // After `finish`.
  const AbandonableThread& thread() const { return thread_; }
  symbols::ModuleSet& modules() { return counter_.modules(); }

 private:
  using Job = std::variant<attach::Batch, std::unique_ptr<attach::SamplingStats>>;

  void enqueue_interval_end(const attach::SamplingStats& stats, bool is_last);
  void run(Job job);
  void on_interval_end();
  void work();

  const RecordOptions& options_;
  NamingThread& naming_;
  std::atomic<std::uint64_t>& samples_;
  Counter counter_;
  std::uint64_t intervals_ = 0;  // that have been handed over

  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable first_batch_done_;
  std::deque<Job> queue_;
  bool has_accepted_a_batch_ = false;
  bool has_done_a_batch_ = false;
  std::deque<attach::SamplingStats> uncounted_intervals_;  // that the engine has ended and the counter has not
  bool is_closed_ = false;                                 // the last of those ends the recording

  AbandonableThread thread_;
};

}  // namespace sampler::cli
