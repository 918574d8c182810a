#include <algorithm>
#include <map>

#include "output/profile/frames.h"
#include "output/query/pattern.h"
#include "output/timeline/conditions.h"
#include "output/timeline/stack_states.h"

namespace sampler::output {
namespace {

// What a stack says about its thread's event loop.
enum class LoopSign : std::uint8_t {
  away,
  polls,    // in poll or select, with which a thread may also wait for a peer
  at_loop,  // in a call that only event loops make
  no_loop,  // the thread is one of several that take turns at the loop
};

const std::string& leaf_of(const Profile& part, const Stack& stack) {
  return part.functions[part.locations[stack.locations.front()].lines.front().function].name;
}

std::vector<LoopSign> loop_signs(const Profile& part, const std::vector<StackState>& states) {
  // A busy loop never blocks, and is seen only while it runs in the call.
  static const Pattern calls(R"(^(\[sleeping in )?_*(GI_+|libc_)?(?:epoll_p?wait2?|p?poll|p?select)\b)");
  std::vector<LoopSign> of_functions;
  of_functions.reserve(part.functions.size());
  for (const Function& function : part.functions) {
    const std::string& name = function.name;
    const bool may_match = name.find("poll") != std::string::npos || name.find("select") != std::string::npos;
    of_functions.push_back(name == "runtime.netpoll" ? LoopSign::no_loop
                           : !may_match || function.kind == code::managed || !calls.matches(name) ? LoopSign::away
                           : name.find("epoll") != std::string::npos ? LoopSign::at_loop
                                                                     : LoopSign::polls);
  }
  std::vector<LoopSign> signs;
  for (std::size_t index = 0; index < states.size(); ++index) {
    const auto wait = parse_wait(leaf_of(part, part.stacks[index]));
    const bool is_parked = wait && states[index] == StackState::idle && wait->call.starts_with("futex");
    LoopSign sign = is_parked                                 ? LoopSign::no_loop
                    : states[index] == StackState::event_loop ? LoopSign::at_loop
                                                              : LoopSign::away;
    for (const Index location : part.stacks[index].locations) {
      for (const Line& line : part.locations[location].lines) sign = std::max(sign, of_functions[line.function]);
    }
    signs.push_back(sign);
  }
  return signs;
}

class StallWatch final : public ConditionWatch {
 public:
  StallWatch(const Condition& condition, Nanoseconds longest_hold)
      : limit_(condition.time), longest_hold_(longest_hold) {}

  std::vector<Span> holds_in(const Profile& part, Nanoseconds start) override {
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
          state == StackState::lock || state == StackState::disk ? leaf_of(part, stack) : std::string_view();
      // One wait is split at the end of a part, and at a collection.
      const bool goes_on =
          wait == thread.wait && (slice.start == 0 || span.start < thread.seen_until || gc != thread.gc);
      if (!goes_on) thread.waits_since = span.start;
      thread.wait = wait;
      thread.gc = gc;
      thread.seen_until = std::max(thread.seen_until, span.end);
      // A thread that has waited from the start was never seen to work.
      if (!wait.empty() && thread.waits_since > 0) note(thread.waits_since, span.end, spans);
      follow_loop(thread, signs[slice.stack], state, span, spans);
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
    int visits = 0;  // to what may be its event loop
    Nanoseconds left_loop = 0;
  };

  void note(Nanoseconds since, Nanoseconds until, std::vector<Span>& spans) const {
    if (until - since > limit_) spans.push_back({since + limit_, std::min(until, since + limit_ + longest_hold_)});
  }

  void follow_loop(Thread& thread, LoopSign sign, StackState state, const Span& span,
                   std::vector<Span>& spans) const {
    constexpr int visits_of_loop = 3;
    if (sign == LoopSign::no_loop) thread.visits = 0;
    if (sign == LoopSign::at_loop) thread.visits = visits_of_loop;
    if (sign == LoopSign::polls) thread.visits = std::min(thread.visits + 1, visits_of_loop);
    if (sign != LoopSign::away || state == StackState::unsampled) thread.left_loop = span.end;
    if (thread.visits == visits_of_loop) note(thread.left_loop, span.end, spans);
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
