// What a `ProcessSet` does with each record of the shared events.
#include "attach/linux/sampling/process_set.h"

namespace sampler::attach {

template <typename Call>
void ProcessSet::with_process(ProcessId id, const Call& call) {
  context_.stops.capture_stopped();
  if (const auto grown = grown_.find(id); grown != grown_.end()) return call(*grown->second.process);
  if (const auto young = young_.find(id); young != young_.end()) call(*young->second.process);
}

void ProcessSet::on_sample(const SampleRecord& sample) {
  with_process(sample.origin.task.process, [&](auto& process) { process.add_sample(sample); });
}

void ProcessSet::on_birth(Task parent, Task child, Time time) {
  if (child.process == parent.process)
    return with_process(child.process,
                        [&](auto& process) { process.add_thread(parent.thread, child.thread, time); });
  if (ours_.contains(parent.process)) ours_.insert(child.process);
  // It has the name and the cgroup of its parent.
  const bool is_wanted = context_.options.children || !named_.contains(parent.process);
  if (!is_wanted || has(child.process)) return;
  with_process(parent.process, [&](const auto& process) {
    add_young(child.process, parent.process, process.heritage_of_child(parent.thread), time);
  });
}

void ProcessSet::on_name(Task task, std::string_view name, bool is_exec, Time time) {
  if (!is_exec) return with_process(task.process, [&](auto& process) { process.rename(task.thread, name); });
  const ProcessSelector& selector = context_.options.selector;
  const bool is_chosen = selector.all || context_.has_wide_events() || (selector.matches && selector.matches(name));
  if (is_chosen && !has(task.process) && task.process != 0 && !ours_.contains(task.process))
    add_young(task.process, 0, {}, time);
  // Its command line may still match, which the search will tell.
  if (search_ && !is_chosen && !selector.has_groups() && is_conditional(task.process)) {
    if (const auto young = young_.find(task.process); young != young_.end()) drop(young);
    search_->look_again(task.process);
  }
  with_process(task.process, [&](auto& process) { process.exec(name, time); });
}

void ProcessSet::on_code(ProcessId id, Region region) {
  with_process(id, [&](auto& process) { process.add_code(region); });
}

void ProcessSet::on_exit(Task task, Time time) {
  with_process(task.process, [&](auto& process) { process.end_thread(task.thread, time); });
  if (task.thread == task.process) ours_.erase(task.process);
  if (task.thread == task.process && has(task.process)) ++seen_exits_;
  const auto young = young_.find(task.process);
  // One that was named is looked at first, since the recording ends with it.
  if (young != young_.end() && young->second.process->threads().empty() && !named_.contains(task.process))
    drop(young);
}

bool ProcessSet::wants(ThreadId thread, ProcessId id) {
  bool is_wanted = false;
  with_process(id, [&](const auto& process) { is_wanted = process.has_thread(thread); });
  return is_wanted;
}

void ProcessSet::on_loss(std::uint64_t records) {
  context_.stats.lost_records += records;
  context_.last_loss = Clock::now();
  seen_exits_ = 0;
  has_lost_ = true;
  // Nothing else tells of their time. Nearly all are samples, since the other records are small.
  if (context_.has_wide_events() && !grown_.empty()) {
    const Duration lost = context_.event_periods().usual * static_cast<Duration::rep>(records);
    grown_.begin()->second.process->add_unseen("[lost records]", "[lost records]", lost);
  }
  // What it has mapped since may be among them.
  for (auto& [id, member] : young_) member.process->forget_code();
}

}  // namespace sampler::attach
