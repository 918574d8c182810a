#pragma once

#include <map>

#include "unwind/runtimes/full_names.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind {

// The runtimes of one process, as one. See `Runtime` for what each call means.
class RuntimeSet {
 public:
  explicit RuntimeSet(RuntimeContext context, std::span<const Detector> detectors = all_detectors())
      : context_(std::move(context)), detectors_(detectors) {}
  RuntimeSet(const RuntimeSet&) = delete;
  RuntimeSet& operator=(const RuntimeSet&) = delete;

  const RuntimeContext& context() const { return context_; }
  // Those that were mapped when a runtime was detected, and that it may still refer to.
  const std::unordered_set<symbols::ModuleId>& known_modules() const { return known_modules_; }

  // Whenever the process's code has changed.
  void detect(const symbols::AddressSpace& space);

  void catch_up(const symbols::AddressSpace& space);
  std::span<FrameStepper* const> steppers() const { return steppers_; }
  void stop();
  // Stops, and waits until all is known.
  void finish(const symbols::AddressSpace& space);

  attach::Time known_until() const;
  RuntimeState resolve(const WalkedSample& sample);
  std::vector<Pause> pauses_between(attach::Time start, attach::Time end) const;
  void take_events(std::deque<StackedEvent>& events);
  void add_to(RuntimeReport& report);

  RuntimeThreads read_waits(const Look& look);
  std::vector<Task> read_tasks(const Look& look);

  // `thread` itself, unless a runtime knows more of its name.
  std::shared_ptr<const attach::ThreadLabel> with_full_name(
      const std::shared_ptr<const attach::ThreadLabel>& thread);

 private:
  struct Found {
    std::unique_ptr<Runtime> runtime;
    bool is_there = true;
  };

  void list_steppers();
  void list_thread_names(attach::ThreadNames& names);

  RuntimeContext context_;
  std::span<const Detector> detectors_;
  std::unordered_set<symbols::ModuleId> known_modules_;
  std::multimap<std::size_t, Found> all_;  // by their place in the table of detectors
  std::vector<FrameStepper*> steppers_;
  FullNames full_names_{*context_.process, [this](attach::ThreadNames& names) { list_thread_names(names); }};
};

}  // namespace sampler::unwind
