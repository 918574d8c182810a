#include "attach/linux/sampling/young_process.h"

#include <algorithm>

#include "attach/linux/process/recorded_process.h"
#include "attach/linux/sampling/thinning.h"

namespace sampler::attach {

using namespace std::chrono_literals;

YoungProcess::YoungProcess(SamplingContext& context, ProcessId id, Heritage heritage, Time born)
    : context_(context), id_(id), self_(std::move(heritage)), born_(born), last_seen_(born) {
  threads_[id] = {.name = self_.name, .last_charged = born};
}

// No runtime gets to the program's own code in less.
bool YoungProcess::is_grown(Time now) const {
  return threads_.empty() || self_.needs_stops || sampled_ >= 8ms || now - born_ >= 100ms;
}

Heritage YoungProcess::heritage_of_child(ThreadId parent) const {
  Heritage heritage = self_;
  if (const auto thread = threads_.find(parent); thread != threads_.end()) heritage.name = thread->second.name;
  return heritage;
}

void YoungProcess::add_sample(const SampleRecord& sample) {
  const auto found = threads_.find(sample.origin.task.thread);
  if (found == threads_.end()) return;
  Thread& thread = found->second;
  thread.sampled += sample.period;
  sampled_ += sample.period;
  last_seen_ = sample.origin.when();
  auto snapshot = sample.snapshot([](std::uint64_t) { return UINT64_MAX; }, thread.signal_return);
  if (!snapshot) return;
  // In `exec`, it still has the registers of its old program.
  if (snapshot->in_kernel && find_region(*self_.code, snapshot->registers.pc()) == nullptr) snapshot->stack.clear();
  thread.snapshots.push_back(std::move(*snapshot));
}

void YoungProcess::add_thread(ThreadId parent, ThreadId thread, Time time) {
  threads_[thread] = {.name = heritage_of_child(parent).name, .last_charged = time};
}

void YoungProcess::rename(ThreadId thread, std::string_view name) {
  if (const auto found = threads_.find(thread); found != threads_.end()) found->second.name = name;
  if (thread != id_) return;
  self_.name = name;
  self_.title.clear();
}

void YoungProcess::exec(std::string_view name, Time time) {
  flush();
  std::erase_if(threads_, [&](const auto& entry) { return entry.first != id_; });
  threads_.try_emplace(id_, Thread{.last_charged = time});
  self_ = {self_.relative};
  last_seen_ = time;
  rename(id_, name);
}

void YoungProcess::add_code(const Region& region) {
  if (replaces_code(*self_.code, region)) flush();
  auto code = std::make_shared<MemoryMap>(*self_.code);
  map_over(*code, region);
  self_.code = std::move(code);
}

void YoungProcess::forget_code() {
  flush();
  self_.code = Heritage().code;
}

void YoungProcess::end_thread(ThreadId thread, Time time) {
  last_seen_ = time;
  if (auto ended = threads_.extract(thread))
    charge(thread, ended.mapped(), context_.shared_events->life_of(thread));
}

// Its snapshots share all that it has used, if that is known, and else the time that they cover.
void YoungProcess::charge(ThreadId id, Thread& thread, const std::optional<SharedEvents::Life>& whole_life) {
  const Duration sampled = std::exchange(thread.sampled, {});
  const Duration used = whole_life ? std::max(whole_life->on_core - thread.charged, Duration()) : sampled;
  std::vector<Snapshot> snapshots = std::exchange(thread.snapshots, {});
  const Time since = std::exchange(thread.last_charged, last_seen_);
  thread.charged += used;
  charged_ += used;
  if (used <= Duration()) return;
  const auto label =
      std::make_shared<const ThreadLabel>(ThreadLabel{id_, id, self_.name, thread.name, self_.title});
  if (context_.options.wants_thread && !context_.options.wants_thread(*label)) return;
  context_.stats.cpu_used = context_.stats.cpu_used.value_or(Duration()) + used;

  // The event's timer has fired in the kernel too, where it may give no sample.
  const EventPeriods periods = context_.event_periods();
  const Duration period = !snapshots.empty() ? sampled / std::ssize(snapshots)
                          : whole_life       ? whole_life->period
                                             : periods.usual;
  const bool hides_kernel = !context_.events.sees_kernel() && used >= sampled + period;
  const double seen = hides_kernel ? std::chrono::duration<double>(sampled) / (used - used % period) : 1;
  const Duration with_stack = snapshots.empty() ? Duration() : std::chrono::duration_cast<Duration>(used * seen);

  const auto feedback = std::make_shared<Feedback::ForThread>();
  thin_out(snapshots, with_stack, periods.usual, context_.random);
  context_.stats.event_samples += snapshots.size();
  for (Snapshot& snapshot : snapshots) {
    if (snapshot.in_kernel) mark_kernel(snapshot, context_.options);
    samples_.push_back({snapshot.stack.empty() ? RawSample::Kind::kernel_only : RawSample::Kind::new_stack, label,
                        feedback, with_stack / std::ssize(snapshots), 1, nullptr, std::move(snapshot),
                        RawSample::Source::event});
  }
  if (with_stack == used) return;
  context_.stats.kernel_time_unseen |= hides_kernel;
  samples_.push_back({.kind = hides_kernel ? RawSample::Kind::kernel_only : RawSample::Kind::unsampled,
                      .label = label,
                      .feedback = feedback,
                      .weight = used - with_stack,
                      .snapshot = {.time = last_seen_, .in_kernel = hides_kernel},
                      .since = since});
}

void YoungProcess::flush() {
  for (auto& [id, thread] : threads_) charge(id, thread, std::nullopt);
  if (samples_.empty()) return;
  const bool needs_code = std::ranges::count(samples_, RawSample::Kind::new_stack, &RawSample::kind) > 0;
  context_.sink.accept({std::make_shared<RecordedProcess>(id_, self_.relative, last_seen_),
                        needs_code ? self_.code : Heritage().code, std::exchange(samples_, {}), true});
}

}  // namespace sampler::attach
