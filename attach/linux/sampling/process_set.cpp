#include "attach/linux/sampling/process_set.h"

#include <algorithm>
#include <iterator>

#include "attach/linux/process/permission.h"
#include "attach/linux/process/selection.h"

namespace sampler::attach {

using namespace std::chrono_literals;

ProcessSet::ProcessSet(SamplingContext& context, const LinuxProcesses& named, std::optional<ProcessId> command)
    : context_(context), ours_{::getpid()} {
  const ProcessSelector& selector = context.options.selector;
  if (context.options.children && !selector.all) children_.emplace();
  if (command) named_[*command] = nullptr;
  for (const auto& process : named) {
    named_[process->id()] = process;
    context.quota.add(*process);
    if (children_) children_->add(process);
  }
  if (!selector.is_empty()) {
    // The events tell of a birth sooner, and at less cost.
    const bool hears_of_births = context.shared_events != nullptr && !selector.matches;
    search_.emplace(selector, hears_of_births ? 20ms : std::clamp<Duration>(context.options.period, 5ms, 20ms));
  }
  const LinuxProcesses selected = search_ ? search_->take_first() : LinuxProcesses();
  if (named.empty()) cover_widely();

  if (command) add_young(*command, 0, {named.empty() ? nullptr : named.front()}, context.tick.time);
  for (const auto& process : named) {
    if (!has(process->id())) add(process, false);
  }
  add_found(selected);
  if (children_ && !command) add_found(children_->find_new(Clock::now(), {}));
  for (auto& [id, member] : grown_) member.process->cover_threads(Clock::now() + 50ms);
}

// It takes an event for each CPU, and not for each thread on each CPU. But it must sample nothing that was not
// asked for.
void ProcessSet::cover_widely() {
  SharedEvents* events = context_.shared_events;
  const ProcessSelector& selector = context_.options.selector;
  if (events == nullptr || !search_ || !context_.events.sees_kernel()) return;
  if (selector.all) {
    if (is_in_first_pid_namespace()) events->cover_machine();
    return;
  }
  const std::vector<std::string> groups = search_->groups();
  // Events on a group and on one inside it would both sample the inner one.
  if (!selector.matches && selector.cgroups.size() + selector.units.size() == 1 && groups.size() == 1)
    events->cover_cgroup(groups.front());
}

bool ProcessSet::is_conditional(ProcessId id) const {
  return search_ && !context_.options.selector.all && !context_.options.children && !named_.contains(id);
}

SampledProcess& ProcessSet::add(const std::shared_ptr<LinuxProcess>& process, bool is_new) {
  if (children_) children_->add(process);
  if (process->was_selected) context_.quota.add(*process);
  const auto young = young_.find(process->id());
  const ProcessId parent = process->parent();
  Member<SampledProcess>& member = grown_[process->id()];
  member = {std::make_unique<SampledProcess>(context_, process, is_new), parent,
            has(parent) || (young != young_.end() && young->second.had_parent)};
  ++context_.stats.new_processes;
  return *member.process;
}

// One that comes by a new name or cgroup may have been at work for days.
void ProcessSet::add_found(const LinuxProcesses& found) {
  for (const auto& process : found) {
    if (has(process->id()) || (context_.shared_events != nullptr && process->has_exited())) {
      if (children_) children_->forget(*process);
      continue;
    }
    const Duration since_start = Clock::now() - start_;
    add(process, context_.tick.number > 0 &&
                     (!process->was_selected || process->age() < std::min<Duration>(since_start, 200ms)));
    context_.stops.serve_awaited();
  }
}

void ProcessSet::add_young(ProcessId id, ProcessId parent, Heritage heritage, Time born) {
  young_[id] = {std::make_unique<YoungProcess>(context_, id, std::move(heritage), born), parent, has(parent)};
  ++context_.stats.new_processes;
}

ProcessSet::Young::iterator ProcessSet::adopt(Young::iterator young) {
  const ProcessId id = young->first;
  const auto named = named_.find(id);
  const auto process = named != named_.end() ? named->second : LinuxProcess::open(id);
  const YoungProcess& recorded = *young->second.process;
  const bool is_refused = process && named == named_.end() && find_refusal(*process, false);
  if (!process || process->has_exited()) {
    const bool awaits_records =
        !recorded.threads().empty() && !has_lost_ && Clock::now() < recorded.last_seen() + 1s;
    return awaits_records ? std::next(young) : drop(young);
  }
  // The record of its exit may be lost, and its id have gone to a stranger.
  if (is_refused || process->age() < Clock::now() - recorded.born() - 20ms) return drop(young);
  process->was_selected = search_.has_value();
  if (search_ && is_conditional(id)) search_->look_again(id);
  young->second.process->flush();
  add(process, true).succeed(*young->second.process);
  --context_.stats.new_processes;
  return young_.erase(young);
}

ProcessSet::Young::iterator ProcessSet::drop(Young::iterator young) {
  young->second.process->flush();
  if (young->second.had_parent) exited_children_.note_departed(young->second.process->charged());
  named_.erase(young->first);
  // It may live on: its events end too when it gains privileges in `exec`. A search also names one that is refused.
  if (children_) children_->look_again(young->first);
  if (search_) search_->look_again(young->first);
  return young_.erase(young);
}

ProcessSet::Grown::iterator ProcessSet::drop(Grown::iterator grown) {
  SampledProcess& process = *grown->second.process;
  process.close(context_.tick.previous);
  if (has_parent(grown->second)) {
    exited_children_.note_departed(process.explained_cpu());
  } else {
    add_unseen_children(process);
    exited_children_.keep_credit(process.collected_cpu());
  }
  process.finish();
  context_.stops.account();
  if (children_) children_->forget(process.process());
  named_.erase(grown->first);
  return grown_.erase(grown);
}

// Events end before the kernel takes a process apart.
void ProcessSet::add_unseen_children(SampledProcess& to) {
  constexpr Duration longest_teardown = 1ms;
  if (context_.has_wide_events()) return;
  Duration collected{};
  for (const auto& [id, member] : grown_) {
    // Its parent has been credited with it, though we have not let go of it yet.
    const bool was_collected = has_parent(member) && member.process->process().count_threads() == 0;
    collected += was_collected ? -member.process->explained_cpu() : member.process->collected_cpu();
  }
  const Duration unseen = exited_children_.take_unseen(collected);
  if (unseen <= Duration()) return;
  const Duration in_kernel = std::min(unseen, std::exchange(seen_exits_, 0) * longest_teardown);
  to.add_unseen("[exited processes]", "[exited threads]", in_kernel, RawSample::Kind::kernel_only);
  to.add_unseen("[exited processes]", "[exited threads]", unseen - in_kernel);
}

bool ProcessSet::have_all_exited(bool ask_kernel) const {
  return std::ranges::all_of(named_, [&](const auto& entry) {
    return ask_kernel && !young_.contains(entry.first) && !entry.second->find_live_thread();
  });
}

void ProcessSet::drain_events() {
  if (context_.shared_events == nullptr) return;
  context_.shared_events->drain(*this);
  context_.stops.serve_awaited();
  const Time now = Clock::now();
  for (auto young = young_.begin(); young != young_.end();) {
    young = has_lost_ || young->second.process->is_grown(now) ? adopt(young) : std::next(young);
    context_.stops.serve_awaited();
  }
  if (std::exchange(has_lost_, false) && children_) children_->search_again();
  add_found(std::exchange(arrivals_, {}));
  cover_threads();
}

// Thousands of threads take a while, and other work must go on.
void ProcessSet::cover_threads() {
  const Time deadline = Clock::now() + 5ms;
  for (auto& [id, member] : grown_) member.process->cover_threads(deadline);
}

void ProcessSet::take_changes() {
  if (!search_) return;
  ProcessSearch::Changes changes = search_->take();
  std::ranges::move(changes.found, std::back_inserter(arrivals_));
  for (const ProcessId id : changes.left) {
    if (!is_conditional(id)) continue;
    if (const auto grown = grown_.find(id); grown != grown_.end()) drop(grown);
    if (const auto young = young_.find(id); young != young_.end()) drop(young);
  }
}

void ProcessSet::tick() {
  const Time now = context_.tick.time;
  const auto is_known = [&](ProcessId id) { return has(id); };
  if (children_)
    std::ranges::move(children_->find_new(now, context_.stops.between_reads(), is_known),
                      std::back_inserter(arrivals_));
  take_changes();
  if (context_.shared_events == nullptr) add_found(std::exchange(arrivals_, {}));
  if (context_.has_wide_events() && !context_.options.selector.all && now >= next_group_check_) {
    next_group_check_ = now + 100ms;
    cover_widely();
  }
  context_.throttling.update_if_due(now);
  for (auto grown = grown_.begin(); grown != grown_.end();) {
    SampledProcess& process = *grown->second.process;
    context_.stops.serve_awaited();
    if (!context_.stops.is_empty()) process.flush_if_due(now);
    process.tick();
    grown = process.has_threads() ? std::next(grown) : drop(grown);
  }
}

void ProcessSet::flush_batches() {
  const Time now = Clock::now();
  for (auto& [id, member] : grown_) member.process->flush_if_due(now);
}

void ProcessSet::end_interval() {
  drain_events();
  for (auto& [id, member] : young_) member.process->flush();
  if (!grown_.empty()) add_unseen_children(*grown_.begin()->second.process);
  for (auto& [id, member] : grown_) member.process->end_interval();
}

std::size_t ProcessSet::finish(Time time) {
  if (context_.shared_events != nullptr) context_.shared_events->drain(*this);
  for (auto& [id, member] : young_) member.process->flush();
  for (auto& [id, member] : grown_) member.process->close(time);
  if (!grown_.empty()) add_unseen_children(*grown_.begin()->second.process);
  for (auto& [id, member] : grown_) member.process->finish();
  const auto is_alive = [](const Grown::value_type& entry) {
    return entry.second.process->process().find_live_thread();
  };
  return young_.size() + static_cast<std::size_t>(std::ranges::count_if(grown_, is_alive));
}

Refusals ProcessSet::take_refusals() {
  Refusals refusals = children_ ? children_->take_refusals() : Refusals();
  if (search_) refusals.add(search_->take_refusals());
  return refusals;
}

}  // namespace sampler::attach
