#pragma once

#include "attach/linux/process/thread_files.h"
#include "attach/linux/sampling/sampling_context.h"
#include "attach/target/copied_process.h"

namespace sampler::attach {

// Has the kernel copy what a process's interpreter needs with each event, if it has one and BPF is allowed.
class ProcessCopies {
 public:
  ProcessCopies(SamplingContext& context, const LinuxProcess& process)
      : context_(context), process_(process), memory_(process) {}
  ProcessCopies(const ProcessCopies&) = delete;
  ProcessCopies& operator=(const ProcessCopies&) = delete;
  ~ProcessCopies() { end(); }

  // Call it at each tick.
  void follow_readers();

  bool is_on() const { return reader_ != nullptr; }
  // Samples from before this have no copy. Time::min() unless it is on.
  Time since() const { return since_; }

  // Gives `sample` the reader's notes. False if `pieces` were not enough for that.
  bool read(Bytes pieces, ThreadId inner_id, Snapshot& sample);
  CopyRoots roots_of(ThreadId inner_id) const { return reader_->roots_of(inner_id); }
  ThreadId inner_id_of(ThreadId thread, ThreadFiles& files) const {
    return has_our_ids_ ? thread : files.inner_id(process_);
  }

 private:
  bool start_copier();
  void end();

  SamplingContext& context_;
  const LinuxProcess& process_;
  CopiedProcess memory_;
  std::shared_ptr<CaptureReader> reader_;
  unsigned readers_version_ = 0;
  ProcessMemory::Ranges devices_;
  Time since_ = Time::min();
  bool has_our_ids_ = false;
};

// Joins the events' samples of one thread with their copies.
class CopyFeed {
 public:
  CopyFeed(SamplingContext& context, ProcessCopies& process, ThreadId thread, ThreadFiles& files,
           Feedback::ForThread& feedback)
      : context_(context), process_(process), thread_(thread), files_(files), feedback_(feedback) {}
  CopyFeed(const CopyFeed&) = delete;
  CopyFeed& operator=(const CopyFeed&) = delete;
  ~CopyFeed();

  Time since() const { return process_.since(); }

  // Gives each its notes, and removes those that can have none. If there are too many of those, it asks for stops,
  // or keeps them if the thread may not be stopped.
  void annotate(std::vector<Snapshot>& samples, bool may_be_stopped);

  // Events go on while a thread is left to stops, and should then cost it little.
  void pause();
  void resume();

 private:
  bool annotate(Snapshot& sample);
  void update_plan(bool is_paused);

  SamplingContext& context_;
  ProcessCopies& process_;
  ThreadId thread_;
  ThreadFiles& files_;
  Feedback::ForThread& feedback_;
  std::optional<ThreadPlan> plan_;  // that the kernel has
  Time resumed_ = Time::min();
  int misses_ = 0;  // lately, weighed by `miss_weight`
};

}  // namespace sampler::attach
