#include "cli/resolve/resolver.h"

#include <thread>

namespace sampler::cli {

Resolver::Targets::iterator Resolver::prepare(const std::shared_ptr<const attach::Process>& process,
                                              const std::shared_ptr<const attach::MemoryMap>& code,
                                              attach::Time newest_snapshot) {
  auto entry = targets_.find(process.get());
  if (entry == targets_.end()) {
    entry = targets_
                .try_emplace(process.get(), unwind::RuntimeContext{process, modules_, options_},
                             process->can_be_read() ? environment_.detectors : unwind::module_detectors(), rules_)
                .first;
    if (options_.wants_stacked_events())
      entry->second.events.emplace(entry->second.unwinder->runtimes(), wants_thread_);
  }
  Unwinder& unwinder = *entry->second.unwinder;
  // A single look reads the runtimes as close to its snapshots as it can, and not again.
  if (unwinder.follow(code) || !options_.is_one_look || newest_snapshot >= unwinder.caught_up())
    unwinder.catch_up(environment_.now());
  return entry;
}

unwind::Walk Resolver::try_unwind(const std::shared_ptr<const attach::Process>& process,
                                  const std::shared_ptr<const attach::MemoryMap>& code,
                                  const attach::Snapshot& snapshot) {
  return prepare(process, code, snapshot.time)->second.unwinder->walk(snapshot);
}

void Resolver::add(attach::Batch batch) {
  attach::Time newest;
  for (const attach::RawSample& raw : batch.samples) newest = std::max(newest, raw.snapshot.time);
  const auto entry = prepare(batch.process, batch.code, newest);
  Unwinder& unwinder = *entry->second.unwinder;

  WaitingBatch waiting = {.interval = interval_ + ended_intervals_.size(), .is_last = batch.last};
  waiting.samples.reserve(batch.samples.size());
  for (attach::RawSample& raw : batch.samples) {
    const UnwoundSample& sample = waiting.samples.emplace_back(unwinder.unwind(std::move(raw), waits_));
    if (auto& events = entry->second.events) events->note_thread(sample.raw.label);
    waiting.bytes += sizeof sample + sample.stack.frames.size() * sizeof(unwind::Frame);
  }
  waiting.unwound = environment_.now();
  ++waiting_batches_;
  waiting_bytes_ += waiting.bytes;
  entry->second.queue.push_back(std::move(waiting));
  if (batch.last) {
    unwinder.runtimes().stop();
    unwinder.catch_up(environment_.now());
  }
  if (waiting_bytes_ >= most_waiting_bytes) {
    resolve_all_ready();
  } else {
    resolve_ready(entry);
  }
}

void Resolver::end_interval(attach::SamplingStats stats) {
  ended_intervals_.push_back(std::move(stats));
  resolve_all_ready();
}

void Resolver::poll() {
  const attach::Time now = environment_.now();
  if (now < next_poll_) return;
  next_poll_ = now + poll_interval;
  for (auto& [process, target] : targets_) {
    if (now - target.unwinder->caught_up() >= poll_interval) target.unwinder->catch_up(now);
  }
  resolve_all_ready();
}

void Resolver::drain() {
  for (resolve_all_ready(); is_waiting(); poll()) std::this_thread::sleep_for(poll_interval / 5);
}

bool Resolver::is_ready(const WaitingBatch& batch, Target& target) const {
  return target.unwinder->runtimes().known_until() >= (batch.is_last ? attach::Time::max() : batch.unwound) ||
         environment_.now() > batch.unwound + longest_wait || waiting_bytes_ >= most_waiting_bytes;
}

// Returns the next target.
Resolver::Targets::iterator Resolver::resolve_ready(Targets::iterator entry) {
  Target& target = entry->second;
  unwind::RuntimeSet& runtimes = target.unwinder->runtimes();
  while (!target.queue.empty() && target.queue.front().interval == interval_ &&
         is_ready(target.queue.front(), target)) {
    WaitingBatch batch = std::move(target.queue.front());
    target.queue.pop_front();
    --waiting_batches_;
    waiting_bytes_ -= batch.bytes;
    for (UnwoundSample& sample : batch.samples) {
      ThreadHistory& thread =
          target.threads.try_emplace(sample.raw.feedback.get(), sample.raw.feedback, truncated_bytes_)
              .first->second;
      thread.add(std::move(sample), batch.unwound, runtimes, sink_);
    }
    if (batch.is_last) {
      for (auto& [feedback, thread] : target.threads) thread.flush(sink_);
      if (target.events) target.events->give_out_until(attach::Time::max(), sink_);
      runtimes.add_to(report_);
      return targets_.erase(entry);
    }
  }
  if (target.events)
    target.events->give_out_until(ended_intervals_.empty() ? attach::Time::max() : ended_intervals_.front().end,
                                  sink_);
  if (target.threads.size() > target.next_thread_sweep) forget_ended_threads(target);
  return std::next(entry);
}

bool Resolver::holds_up_interval(const Target& target) const {
  if (!target.queue.empty() && target.queue.front().interval == interval_) return true;
  const attach::Time end = ended_intervals_.front().end;
  return target.events && target.unwinder->runtimes().known_until() < end &&
         environment_.now() < end + longest_wait;
}

void Resolver::resolve_all_ready() {
  const auto is_awaited = [&](const Targets::value_type& entry) { return holds_up_interval(entry.second); };
  for (;;) {
    for (auto entry = targets_.begin(); entry != targets_.end();) entry = resolve_ready(entry);
    if (ended_intervals_.empty() || std::ranges::any_of(targets_, is_awaited)) return;
    flush();
    const attach::SamplingStats stats = std::move(ended_intervals_.front());
    ended_intervals_.pop_front();
    ++interval_;
    sink_.end_interval(stats);
  }
}

void Resolver::flush() {
  for (auto& [process, target] : targets_) {
    for (auto& [feedback, thread] : target.threads) thread.flush(sink_);
  }
}

void Resolver::forget_ended_threads(Target& target) {
  for (auto thread = target.threads.begin(); thread != target.threads.end();) {
    const bool has_ended = thread->second.has_ended();
    if (has_ended) thread->second.flush(sink_);
    thread = has_ended ? target.threads.erase(thread) : std::next(thread);
  }
  target.next_thread_sweep = 2 * target.threads.size() + 16;
}

unwind::RuntimeReport Resolver::take_report() {
  for (auto& [process, target] : targets_) target.unwinder->runtimes().add_to(report_);
  return std::exchange(report_, {});
}

void Resolver::forget_unused() {
  std::unordered_set<symbols::ModuleId> modules;
  symbols::JitModule::MethodIds methods;
  for (auto& [process, target] : targets_) {
    forget_ended_threads(target);
    const unwind::RuntimeSet& runtimes = target.unwinder->runtimes();
    methods.insert(runtimes.context().methods->begin(), runtimes.context().methods->end());
    modules.insert(runtimes.known_modules().begin(), runtimes.known_modules().end());
    for (const symbols::MappedCode& code : target.unwinder->space().code()) modules.insert(code.module->id());
    for (const auto& [feedback, thread] : target.threads) thread.list_modules(modules);
    if (target.events) target.events->list_modules(modules);
    for (const WaitingBatch& batch : target.queue) {
      for (const UnwoundSample& sample : batch.samples) {
        for (const unwind::Frame& frame : sample.stack.frames) modules.insert(frame.code);
      }
    }
  }
  modules_.forget_all_but(modules);
  modules_.jit().forget_all_but(methods);
  rules_.forget_unused();
  waits_.forget();
}

}  // namespace sampler::cli
