#pragma once

#include <map>

#include "cli/dump/dump.h"
#include "cli/resolve/resolver.h"

namespace sampler::cli {

// One process in a dump. After its first look it can read the waits again, without stopping a thread.
class ProcessLook final : private SampleSink {
 public:
  // Adds the threads and tasks of `process` to `dump`.
  ProcessLook(std::shared_ptr<attach::Process> process, const DumpOptions& options, Dump& dump);

  struct Reading {
    std::optional<DumpedWait> wait;
    bool stood_still = false;  // it did not run at any time while the waits were read
  };
  // Threads that are not blocked where they were are left out.
  std::map<const Waiter*, Reading> read_again(const Waiters& waiters);

  // None unless it is blocked where it was.
  std::optional<attach::Standstill> look_again(const Waiter& thread, bool wants_wait = false) const;

 private:
  void add(const Sample& sample) override { samples_.emplace(sample.thread->thread_id, sample); }

  void inspect(const DumpOptions& options);
  bool note_thread(const attach::ThreadLabel& thread, const attach::ThreadFilter& filter);
  void add_threads(Dump& dump, NameRequester& names);
  void add_waits(std::span<DumpedThread> threads);
  void add_tasks(Dump& dump, NameRequester& names);

  unwind::Look look();
  std::optional<DumpedWait> joined(const std::optional<attach::Wait>& of_system,
                                   std::optional<unwind::RuntimeWait> of_runtime) const;

  std::shared_ptr<attach::Process> process_;
  std::optional<Resolver> resolver_;
  std::shared_ptr<Unwinder> unwinder_;  // null once the runtimes have nothing to confirm
  std::vector<attach::InspectedThread> inspected_;
  std::string status_;
  std::map<attach::ThreadId, Sample> samples_;
  std::vector<unwind::SeenThread> seen_;
  std::map<attach::ThreadId, attach::Registers> places_;
  // A runtime knows its threads by their ids inside its container.
  bool is_in_container_;
  std::map<attach::ThreadId, attach::ThreadId> inner_ids_;
  std::map<attach::ThreadId, attach::ThreadId> outer_ids_;
};

}  // namespace sampler::cli
