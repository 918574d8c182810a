#include <algorithm>
#include <map>

#include "output/profile/frames.h"
#include "output/timeline/conditions.h"
#include "output/timeline/loop_follower.h"

namespace sampler::output {
namespace {

class StallWatch final : public ConditionWatch {
 public:
  StallWatch(const Condition& condition, Nanoseconds longest_hold)
      : limit_(condition.time), longest_hold_(longest_hold) {}

  std::vector<Span> holds_in(const Profile& part, Nanoseconds start, double /*on_core*/) override {
    const std::vector<StackState> states = states_of_stacks(part);
    const std::vector<LoopSign> signs = loop_signs(part, states);
    std::vector<Thread*> of_labels;
    of_labels.reserve(part.label_sets.size());
    for (const Labels& labels : part.label_sets)
      of_labels.push_back(&threads_[number_in(labels, label::thread_id)]);

    std::vector<Span> spans;
    for (const Slice& slice : part.timeline.value().slices) {
      const Stack& stack = part.stacks[slice.stack];
      const Span span = {start + slice.start, start + slice.end};
      Thread& thread = *of_labels[stack.labels];
      const StackState state = states[slice.stack];
      const std::string_view gc = label_of(part.label_sets[stack.labels], label::gc);
      const std::string_view wait =
          state == StackState::lock || state == StackState::disk ? leaf_name(part, stack) : std::string_view();
      // One wait is split at the end of a part, and at a collection.
      const bool goes_on =
          wait == thread.wait && (slice.start == 0 || span.start < thread.seen_until || gc != thread.gc);
      if (!goes_on) thread.waits_since = span.start;
      thread.wait = wait;
      thread.gc = gc;
      thread.seen_until = std::max(thread.seen_until, span.end);
      // A thread that has waited from the start was never seen to work.
      if (!wait.empty() && thread.waits_since > 0) note(thread.waits_since, span.end, spans);
      if (const auto since = thread.loop.follow(part, stack, signs[slice.stack], span, limit_))
        note(*since, span.end, spans);
    }
    std::erase_if(threads_, [&](const auto& entry) { return entry.second.seen_until < start - 10 * one_second; });
    return spans;
  }

 private:
  struct Thread {
    Nanoseconds seen_until = 0;
    std::string wait;  // the leaf of the lock or disk wait that it is in, if any
    std::string gc;
    Nanoseconds waits_since = 0;
    LoopFollower loop;
  };

  void note(Nanoseconds since, Nanoseconds until, std::vector<Span>& spans) const {
    if (until - since > limit_) spans.push_back({since + limit_, std::min(until, since + limit_ + longest_hold_)});
  }

  Nanoseconds limit_;
  Nanoseconds longest_hold_;
  std::map<std::int64_t, Thread> threads_;
};

}  // namespace

std::unique_ptr<ConditionWatch> watch_stalls(const Condition& condition, Nanoseconds longest_hold) {
  return std::make_unique<StallWatch>(condition, longest_hold);
}

}  // namespace sampler::output
