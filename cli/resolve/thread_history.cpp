#include "cli/resolve/thread_history.h"

#include <map>

namespace sampler::cli {
namespace {

using attach::RawSample;

Sample sample_of(const RawSample& raw, Stack stack, SampleLabels labels) {
  return {raw.label,         raw.snapshot.time - raw.weight,
          raw.snapshot.time, std::make_shared<const Stack>(std::move(stack)),
          std::move(labels), {raw.count, raw.weight}};
}

std::size_t bytes_of(const Sample& sample) {
  return sizeof sample + sizeof(Stack) + sample.stack->frames.size() * sizeof(unwind::Frame);
}

}  // namespace

void ThreadHistory::add(UnwoundSample sample, attach::Time unwound, unwind::RuntimeSet& runtimes,
                        SampleSink& sink) {
  const RawSample& raw = sample.raw;
  if (raw.kind == RawSample::Kind::same_stack && last_) return add_to_last_stack(raw, runtimes, sink);
  if (raw.kind != RawSample::Kind::new_stack) {
    const bool was_spared = raw.kind == RawSample::Kind::not_stopped;
    return sink.add(sample_of(raw, {was_spared ? Stack::Kind::not_stopped : Stack::Kind::unsampled}, {}));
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
  const Sample& made = last_.emplace(sample_of(raw, std::move(stack), std::move(labels)));
  if (sample.needed) replace_truncated(made, *sample.needed, sink);
  if (sample.truncated_at && truncated_bytes_ + bytes_of(made) <= most_truncated_bytes) {
    truncated_bytes_ += bytes_of(made);
    truncated_.push_back({made, *sample.truncated_at});
  } else {
    sink.add(made);
  }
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
    const bool continues_it = needed == UnwoundSample::other_stack ||
                              (!frames.empty() && std::ranges::count(whole.stack->frames, frames.back()) > 0);
    if (needed > copied && continues_it) {
      sink.add({whole.thread, sample.start, sample.end, whole.stack, whole.labels, {0, sample.values.time}});
    } else {
      sink.add(sample);
    }
  }
}

// A wait has one stack, and may outlast many collections.
void ThreadHistory::add_to_last_stack(const RawSample& raw, const unwind::RuntimeSet& runtimes,
                                      SampleSink& sink) const {
  const attach::Time end = raw.snapshot.time;
  const attach::Time start = end - raw.weight;
  std::map<int, attach::Duration> paused;
  if (last_->labels.is_blocked()) {
    for (const unwind::Pause& pause : runtimes.pauses_between(start, end))
      paused[pause.generation] += std::min(pause.end, end) - std::max(pause.start, start);
  }
  Values rest = {raw.count, raw.weight};
  for (auto [generation, time] : paused) {
    time = std::clamp(time, {}, rest.time);
    const double share = std::chrono::duration<double>(time) / std::max(raw.weight, attach::Duration(1));
    const Values part = {std::min(static_cast<std::uint64_t>(share * static_cast<double>(raw.count)), rest.samples),
                         time};
    rest = {rest.samples - part.samples, rest.time - part.time};
    SampleLabels labels = last_->labels;
    labels.runtime.knows_collections = true;
    labels.runtime.generation = generation;
    sink.add({last_->thread, start, end, last_->stack, std::move(labels), part});
  }
  sink.add({last_->thread, start, end, last_->stack, last_->labels, rest});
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
