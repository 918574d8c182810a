#include "output/timeline/triggers.h"

#include <algorithm>

#include "output/profile/core_use.h"

namespace sampler::output {
namespace {

// In wall mode a thread that is queued for a core counts as running, where the engine cannot tell the two apart.
double share_on_core(const Profile& part, Nanoseconds cpu_used) {
  Weight running = 0;
  for (const Stack& stack : part.stacks) running += is_on_core(part.label_sets[stack.labels]) ? stack.weight : 0;
  return running > cpu_used ? static_cast<double>(cpu_used) / static_cast<double>(running) : 1;
}

}  // namespace

Triggers::Triggers(const std::vector<Condition>& conditions, Nanoseconds last) : last_(last) {
  for (const Condition& condition : conditions)
    watched_.push_back({condition, condition.kind == Condition::Kind::cpu
                                       ? watch_cpu(condition)
                                       : watch_stalls(condition, longest_delay())});
}

void Triggers::add(const Profile& part, std::optional<std::chrono::nanoseconds> cpu_used) {
  const double on_core = cpu_used && part.measure.name == "wall" ? share_on_core(part, cpu_used->count()) : 1;
  // A wait is charged only up to the last tick of a part.
  const Nanoseconds tolerance = 4 * part.period + 10 * millisecond;
  for (Watched& watched : watched_) {
    for (const Span& span : joined(watched.watch->holds_in(part, now_, on_core))) {
      if (watched.held_until && span.end <= *watched.held_until) continue;
      if (!watched.held_until || span.start > *watched.held_until + tolerance) {
        const Nanoseconds needs_from = span.start - std::max(last_ / 2, watched.condition.time);
        onsets_.push_back({{watched.condition.text, span.start, needs_from}, &watched});
      }
      watched.held_until = std::max(watched.held_until.value_or(0), span.end);
      const auto latest = std::find_if(onsets_.rbegin(), onsets_.rend(),
                                       [&](const Waiting& each) { return each.watched == &watched; });
      if (latest != onsets_.rend()) latest->held_until = *watched.held_until;
    }
  }
  std::stable_sort(onsets_.begin(), onsets_.end(),
                   [](const Waiting& a, const Waiting& b) { return a.onset.time < b.onset.time; });
  now_ += part.duration.count();
}

// It waits for the trouble to end, but not for long.
bool Triggers::is_due(const Waiting& waiting) const {
  return now_ >= waiting.held_until + std::min(last_ / 4, one_second) ||
         now_ >= waiting.onset.time + longest_delay();
}

std::optional<Triggers::Onset> Triggers::take_due() {
  if (onsets_.empty() || now_ < next_allowed_ || !is_due(onsets_.front())) return std::nullopt;
  // A profile costs in proportion to its length.
  next_allowed_ = now_ + last_ / 20;
  Onset first = onsets_.front().onset;
  std::erase_if(onsets_, [&](const Waiting& waiting) { return is_due(waiting); });
  return first;
}

}  // namespace sampler::output
