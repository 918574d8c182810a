#pragma once

#include "attach/linux/process/thread_files.h"
#include "attach/linux/sampling/process_copies.h"

namespace sampler::attach {

// Joins the events' samples of one thread with the kernel's copies: of its interpreter's frames, and of the rest of
// a stack that is too deep for an event.
class CopyFeed {
 public:
  CopyFeed(SamplingContext& context, ProcessCopies& process, const MemoryMap& map, ThreadId thread,
           ThreadFiles& files, Feedback::ForThread& feedback)
      : context_(context), process_(process), map_(map), thread_(thread), files_(files), feedback_(feedback) {}
  CopyFeed(const CopyFeed&) = delete;
  CopyFeed& operator=(const CopyFeed&) = delete;
  ~CopyFeed();

  // What an earlier sample has lacked is no reason for a stop.
  Time since() const { return std::max(process_.since(), deep_since_); }

  // Completes each, and removes those that cannot be completed. If there are too many of those, it asks for stops,
  // or keeps them if the thread may not be stopped.
  void complete(std::vector<Snapshot>& samples, bool may_be_stopped);

  // Events go on while a thread is left to stops, and should then cost it little.
  void pause();
  void resume();

 private:
  enum class Outcome : std::uint8_t { ready, too_early, missed };

  bool is_cut_short(const Snapshot& sample) const;
  Outcome complete(Snapshot& sample);
  void follow_stack(const std::vector<Snapshot>& samples);
  void update_plan(bool is_paused);

  SamplingContext& context_;
  ProcessCopies& process_;
  const MemoryMap& map_;
  ThreadId thread_;
  ThreadFiles& files_;
  Feedback::ForThread& feedback_;
  std::optional<ThreadPlan> plan_;  // that the kernel has
  std::uint64_t stack_end_ = 0;
  bool copies_stack_ = false;
  Time deep_since_ = Time::min();
  Time resumed_ = Time::min();
  int misses_ = 0;  // lately, weighed by `miss_weight`
};

}  // namespace sampler::attach
