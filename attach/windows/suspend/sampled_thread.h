#pragma once

#include "attach/engine.h"
#include "attach/windows/suspend/cycle_watch.h"
#include "attach/windows/suspend/thread_reader.h"

namespace sampler::attach {

// Says when one thread is worth suspending, and what each of its stacks weighs.
class SampledThread {
 public:
  // `is_new` if it began during the recording, so that all its CPU time counts.
  SampledThread(std::unique_ptr<ThreadReader> reader, const SamplingOptions& options, bool is_new);

  void tick(Time now, SamplingStats& stats, std::vector<RawSample>& samples);
  // Hands over the time that no stack has got.
  void charge_until(Time now, std::vector<RawSample>& samples);

  void read_name();
  bool has_exited() const { return reader_->has_exited(); }

 private:
  bool has_run(Time now);
  std::optional<RawSample> take_sample(bool is_active, SamplingStats& stats);
  Duration weigh_in_cpu_time(Duration gap);
  void charge_last_stack(Time now, std::vector<RawSample>& samples);

  std::unique_ptr<ThreadReader> reader_;
  const SamplingOptions& options_;
  std::shared_ptr<const ThreadLabel> label_;
  std::shared_ptr<Feedback::ForThread> feedback_ = std::make_shared<Feedback::ForThread>();
  bool is_wanted_ = true;
  bool has_stack_ = false;
  bool is_blocked_ = false;
  std::shared_ptr<const WaitInfo> wait_;

  CycleWatch cycles_;
  Duration cpu_time_;
  Duration owed_{};  // CPU time that was used, less the weights that were given
  Time last_run_ = Clock::now();
  Time charged_until_ = last_run_;
  Time last_stop_;
  Time next_stop_;
  Time next_look_;
};

}  // namespace sampler::attach
