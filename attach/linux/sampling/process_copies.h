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
  ~ProcessCopies();

  // Call it at each tick.
  void follow_readers();
  // Has the program run for its threads even if it has no interpreter. False if it cannot, or not yet.
  bool allow_deep_stacks();

  bool has_interpreter() const { return reader_ != nullptr; }
  // Samples from before this have no copy of its frames. Time::min() unless it has one.
  Time since() const { return since_; }

  // These are only for one that has. `read` gives `sample` its notes, and is false if `pieces` were not enough.
  bool read(Bytes pieces, ThreadId inner_id, Snapshot& sample);
  CopyRoots roots_of(ThreadId inner_id) const { return reader_->roots_of(inner_id); }
  ThreadId inner_id_of(ThreadId thread, ThreadFiles& files) const {
    return has_our_ids_ ? thread : files.inner_id(process_);
  }

 private:
  bool may_set_plan() const;
  bool set_plan(const CopyPlan& plan);

  SamplingContext& context_;
  const LinuxProcess& process_;
  CopiedProcess memory_;
  std::shared_ptr<CaptureReader> reader_;
  unsigned readers_version_ = 0;
  ProcessMemory::Ranges devices_;
  Time since_ = Time::min();
  bool has_plan_ = false;
  bool has_our_ids_ = false;
};

}  // namespace sampler::attach
