#pragma once

#include "attach/etw/stack_joiner.h"

namespace sampler::attach::etw {

// Turns the events of a live session or of a file into batches of samples.
class Decoder {
 public:
  struct Options {
    std::int64_t frequency = 1;
    Duration interval = std::chrono::milliseconds(1);  // until an event says otherwise
    Scope scope;
    ThreadFilter wants_thread;
    Spend spend = [](std::uint64_t) {};
  };

  Decoder(Options options, BatchSink& sink);

  // In the order of their times.
  void add(Event event);

  // Hands over the samples up to `stamp`, whose stacks must have come by now. Counts them in `stats`.
  void release(Stamp stamp, SamplingStats& stats);

  // No more will be released.
  void finish();

  // Of the last sample that was handed over.
  Duration interval() const { return interval_; }

 private:
  struct Outlet {
    Batch batch;
    Time code_until = Time::min();
    std::uint64_t code_version = 0;
  };

  void hand_over(JoinedSample joined, SamplingStats& stats);
  void update_code(const KnownProcess& process, Time time, Outlet& outlet);
  void flush(Outlet& outlet, bool is_last);

  Options options_;
  BatchSink& sink_;
  Machine machine_;
  StackJoiner joiner_;
  Duration interval_ = options_.interval;
  std::unordered_map<std::shared_ptr<KnownProcess>, Outlet> outlets_;
};

}  // namespace sampler::attach::etw
