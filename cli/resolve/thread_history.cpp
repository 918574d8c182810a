#include "cli/resolve/thread_history.h"

#include <cmath>

namespace sampler::cli {
namespace {

using attach::RawSample;

// A wait is split at a pause of this length. Briefer ones can be too many for that.
constexpr std::chrono::milliseconds long_pause{10};

// Without the time for which it was queued.
Sample sample_of(const RawSample& raw, Stack stack, SampleLabels labels, bool continues_wait = false) {
  const attach::Time end = raw.snapshot.time;
  labels.in_kernel = raw.snapshot.in_kernel;
  stack.kernel_functions.insert(stack.kernel_functions.end(), raw.snapshot.kernel_frames.begin(),
                                raw.snapshot.kernel_frames.end());
  return {raw.label,
          raw.since ? std::min(*raw.since, end) : end - (raw.weight - raw.queued),
          end,
          std::make_shared<const Stack>(std::move(stack)),
          std::move(labels),
          {raw.count, raw.weight - raw.queued},
          continues_wait};
}

// A thread waits for a core where it was preempted, or in the wait from which it was woken.
Sample queued_sample(const Sample& place, attach::Time start, attach::Time end, attach::Duration time) {
  auto stack = place.stack;
  if (!stack->kernel_functions.empty() && !stack->frames.empty())
    stack = std::make_shared<const Stack>(Stack{stack->kind, stack->end, stack->frames});
  return {place.thread, start, end, stack, {.state = attach::ThreadState::queued, .runtime = place.labels.runtime},
          {0, time}};
}

Sample queued_before(const Sample& running, const RawSample& raw) {
  return raw.since ? queued_sample(running, running.start, running.end, raw.queued)
                   : queued_sample(running, running.start - raw.queued, running.start, raw.queued);
}

Stack stack_without_frames(const RawSample& raw) {
  if (raw.kind != RawSample::Kind::kernel_only)
    return {raw.kind == RawSample::Kind::not_stopped ? Stack::Kind::not_stopped : Stack::Kind::unsampled};
  return {.kernel_functions = std::vector<std::string>(raw.snapshot.kernel_frames.empty() ? 1 : 0, "[kernel]")};
}

std::size_t bytes_of(const Sample& sample) {
  return sizeof sample + sizeof(Stack) + sample.stack->frames.size() * sizeof(unwind::Frame);
}

}  // namespace

void ThreadHistory::add(UnwoundSample sample, attach::Time unwound, unwind::RuntimeSet& runtimes,
                        SampleSink& sink) {
  const RawSample& raw = sample.raw;
  if (raw.kind == RawSample::Kind::same_stack && last_) {
    const attach::Time end = raw.snapshot.time;
    const attach::Duration queued = std::exchange(sample.raw.queued, {});
    sample.raw.weight -= queued;
    sample.raw.snapshot.time -= queued;
    add_to_last_stack(raw, runtimes, sink);
    if (queued > attach::Duration()) sink.add(queued_sample(*last_, end - queued, end, queued));
    return;
  }
  if (raw.kind != RawSample::Kind::new_stack) {
    const Sample made = sample_of(raw, stack_without_frames(raw), {});
    if (raw.queued > attach::Duration()) sink.add(queued_before(made, raw));
    return sink.add(made);
  }

  Stack& stack = sample.stack;
  SampleLabels labels = {.runtime = runtimes.resolve({raw.snapshot.time, unwound, *raw.label, stack.frames,
                                                      stack.end, raw.wait_info != nullptr, raw.snapshot.notes})};
  if (raw.wait_info) {
    labels.state = raw.wait_info->state;
    labels.call = raw.wait_info->call;
    labels.waits_on = std::move(sample.waits_on);
    stack.kernel_functions = raw.wait_info->kernel_frames;
  }
  if (std::exchange(wait_, raw.wait_info) != raw.wait_info) wait_is_charged_ = false;
  const Sample& made =
      last_.emplace(sample_of(raw, std::move(stack), std::move(labels), note_charge({raw.count, raw.weight})));
  if (sample.needed) replace_truncated(made, *sample.needed, sink);
  const auto give_out = [&](const Sample& part) {
    if (!sample.truncated_at || truncated_bytes_ + bytes_of(part) > most_truncated_bytes) return sink.add(part);
    truncated_bytes_ += bytes_of(part);
    truncated_.push_back({part, *sample.truncated_at});
  };
  if (raw.queued > attach::Duration()) give_out(queued_before(made, raw));
  give_out(made);
}

std::vector<ThreadHistory::Truncated> ThreadHistory::take_truncated() {
  for (const Truncated& truncated : truncated_) truncated_bytes_ -= bytes_of(truncated.sample);
  return std::exchange(truncated_, {});
}

// Only the very next stack may stand in, and only if it is deep too and passes through the place where the
// truncated one ends. Any other would hide where the time went.
void ThreadHistory::replace_truncated(const Sample& whole, std::uint64_t needed, SampleSink& sink) {
  for (const auto& [sample, copied] : take_truncated()) {
    const unwind::Frames& frames = sample.stack->frames;
    const bool continues_it =
        needed == UnwoundSample::other_stack ||
        (!frames.empty() && std::ranges::any_of(whole.stack->frames, [&](const unwind::Frame& frame) {
          return frame.is_at(frames.back());
        }));
    if (needed <= copied || !continues_it) {
      sink.add(sample);
    } else if (sample.labels.state == attach::ThreadState::queued) {
      sink.add(queued_sample(whole, sample.start, sample.end, sample.values.time));
    } else {
      sink.add({whole.thread, sample.start, sample.end, whole.stack, whole.labels, {0, sample.values.time}});
    }
  }
}

bool ThreadHistory::note_charge(const Values& values) {
  return wait_ && !values.is_zero() && std::exchange(wait_is_charged_, true);
}

// A wait has one stack, and may outlast many collections.
void ThreadHistory::add_to_last_stack(const RawSample& raw, const unwind::RuntimeSet& runtimes, SampleSink& sink) {
  const attach::Time end = raw.snapshot.time;
  attach::Time done = end - raw.weight;
  if (!wait_ || done >= end)
    return sink.add(
        {last_->thread, done, end, last_->stack, last_->labels, {raw.count, raw.weight}, wait_is_charged_});
  std::map<int, attach::Duration> paused;
  for (const unwind::Pause& pause : runtimes.pauses_between(done, end)) {
    const attach::Time from = std::clamp(pause.start, done, end);
    const attach::Time to = std::clamp(pause.end, from, end);
    if (pause.end - pause.start < long_pause) {
      paused[pause.generation] += to - from;
      continue;
    }
    add_to_wait(raw, done, from, std::exchange(paused, {}), sink);
    add_to_wait(raw, from, to, {{pause.generation, to - from}}, sink);
    done = to;
  }
  add_to_wait(raw, done, end, paused, sink);
}

// The part of `raw` between those times, of which `paused` was spent in collections of each generation.
void ThreadHistory::add_to_wait(const RawSample& raw, attach::Time start, attach::Time end,
                                const std::map<int, attach::Duration>& paused, SampleSink& sink) {
  const auto count_before = [&](attach::Time time) {
    const double share = 1 - std::chrono::duration<double>(raw.snapshot.time - time) / raw.weight;
    return static_cast<std::uint64_t>(std::llround(share * static_cast<double>(raw.count)));
  };
  const auto add = [&](attach::Time from, attach::Time to, SampleLabels labels) {
    const Values values = {count_before(to) - count_before(from), to - from};
    if (!values.is_zero())
      sink.add({last_->thread, start, end, last_->stack, std::move(labels), values, note_charge(values)});
  };
  attach::Time done = start;
  for (const auto& [generation, time] : paused) {
    SampleLabels labels = last_->labels;
    labels.runtime.knows_collections = true;
    labels.runtime.generation = generation;
    const attach::Time until = std::min(done + time, end);
    add(std::exchange(done, until), until, std::move(labels));
  }
  add(done, end, last_->labels);
}

void ThreadHistory::flush(SampleSink& sink) {
  for (const Truncated& truncated : take_truncated()) sink.add(truncated.sample);
}

void ThreadHistory::list_modules(std::unordered_set<symbols::ModuleId>& modules) const {
  const auto list = [&](const Sample& sample) {
    for (const unwind::Frame& frame : sample.stack->frames) modules.insert(frame.code);
  };
  if (last_) list(*last_);
  for (const Truncated& truncated : truncated_) list(truncated.sample);
}

}  // namespace sampler::cli
