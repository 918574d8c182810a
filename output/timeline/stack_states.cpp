#include "output/timeline/stack_states.h"

#include <algorithm>
#include <map>
#include <optional>

#include "output/profile/frames.h"
#include "output/query/pattern.h"
#include "output/query/waits.h"

namespace sampler::output {
namespace {

StackState state_while_running(const Labels& labels) {
  const std::string_view activity = label_of(labels, label::activity);
  if (activity != "gc") return activity == "jit" ? StackState::background : StackState::running;
  static const Pattern concurrent_collectors(R"(^(G1 |CMS |[XZ](Worker|Driver|Director)|Shenandoah|\.NET BGC))");
  return concurrent_collectors.matches(label_of(labels, label::thread)) ? StackState::background
                                                                        : StackState::collecting;
}

// A thread that waits for another of its process is not the one to blame.
StackState state_while_blocked(const WaitMeaning& meaning, const Wait& wait) {
  switch (meaning.kind) {
    case WaitKind::event_loop: return StackState::event_loop;
    case WaitKind::lock: return StackState::lock;
    case WaitKind::disk: return StackState::disk;
    case WaitKind::peer: return StackState::other_wait;
    case WaitKind::unknown: return wait.call.starts_with("futex") ? StackState::lock : StackState::other_wait;
    default: return wait.state == "sleeping" ? StackState::idle : StackState::other_wait;
  }
}

// Go's collector works beside the program, on any thread.
bool is_gos(const Profile& profile, const Stack& stack) {
  return std::ranges::any_of(stack.locations, [&](Index location) {
    return profile.functions[profile.locations[location].lines.back().function].name.starts_with("runtime.");
  });
}

// Of a thread's event loops, the outermost is where it waits for work.
void mark_inner_loops(const Profile& profile, std::vector<StackState>& states) {
  std::map<std::string_view, std::vector<std::pair<std::size_t, std::size_t>>> loops;  // depth and stack, by thread
  for (std::size_t index = 0; index < states.size(); ++index) {
    const Stack& stack = profile.stacks[index];
    if (states[index] != StackState::event_loop || leaf_name(profile, stack).starts_with("[sleeping in accept"))
      continue;
    const std::vector<std::string_view> path = user_path(profile, stack);
    if (!path.empty() && path.front() != marker::incomplete)
      loops[label_of(profile.label_sets[stack.labels], label::thread_id)].emplace_back(path.size(), index);
  }
  for (const auto& [thread, stacks] : loops) {
    const std::size_t outermost = std::ranges::min(stacks).first;
    for (const auto& [depth, index] : stacks) {
      if (depth > outermost + depth_of_same_loop) states[index] = StackState::idle;
    }
  }
}

}  // namespace

const std::string& leaf_name(const Profile& profile, const Stack& stack) {
  return profile.functions[profile.locations[stack.locations.front()].lines.front().function].name;
}

std::vector<std::string_view> user_path(const Profile& profile, const Stack& stack) {
  std::vector<std::string_view> path;
  for (const Index index : stack.locations) {
    const Location& location = profile.locations[index];
    if (path.empty()) {
      const CodeKind kind = kind_of(profile, location, profile.functions[location.lines.front().function]);
      if (kind == CodeKind::kernel || kind == CodeKind::wait) continue;
    }
    for (const Line& line : location.lines) path.emplace_back(profile.functions[line.function].name);
  }
  std::ranges::reverse(path);
  return path;
}

std::vector<StackState> states_of_stacks(const Profile& profile) {
  std::vector<StackState> of_labels(profile.label_sets.size());
  std::ranges::transform(profile.label_sets, of_labels.begin(), state_while_running);
  Waits waits(profile);
  std::vector<StackState> states;
  states.reserve(profile.stacks.size());
  for (const Stack& stack : profile.stacks) {
    const std::string& leaf = leaf_name(profile, stack);
    if (const auto wait = parse_wait(leaf)) {
      states.push_back(state_while_blocked(waits.of(stack), *wait));
    } else {
      const bool is_bare_kernel = leaf == marker::kernel && stack.locations.size() == 1;
      const bool has_stack = leaf != marker::unsampled && leaf != marker::not_stopped && !is_bare_kernel;
      states.push_back(has_stack ? of_labels[stack.labels] : StackState::unsampled);
      if (states.back() == StackState::collecting && is_gos(profile, stack)) states.back() = StackState::background;
    }
  }
  mark_inner_loops(profile, states);
  return states;
}

std::vector<bool> queued_stacks(const Profile& profile) {
  std::vector<bool> queued;
  queued.reserve(profile.stacks.size());
  for (const Stack& stack : profile.stacks) queued.push_back(is_queued(profile.label_sets[stack.labels]));
  return queued;
}

}  // namespace sampler::output
