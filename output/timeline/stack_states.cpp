#include "output/timeline/stack_states.h"

#include <algorithm>
#include <map>
#include <optional>

#include "output/profile/frames.h"
#include "output/query/idle.h"
#include "output/query/pattern.h"

namespace sampler::output {
namespace {

StackState state_while_running(const Labels& labels) {
  const std::string_view activity = label_of(labels, label::activity);
  if (activity != "gc") return activity == "jit" ? StackState::background : StackState::running;
  static const Pattern concurrent_collectors(R"(^(G1 |[XZ](Worker|Driver|Director)|Shenandoah|\.NET BGC))");
  return concurrent_collectors.matches(label_of(labels, label::thread)) ? StackState::background
                                                                        : StackState::collecting;
}

// Runtimes build their locks from what looks like an idle wait, so the frames above it decide.
class WaitStates {
 public:
  explicit WaitStates(const Profile& profile)
      : profile_(profile), idle_(profile), hints_(profile.functions.size()) {}

  StackState of(const Stack& stack, const Wait& wait) {
    static const Pattern loop_calls("^(epoll_p?wait2?|accept4?|io_uring_enter|NtRemoveIoCompletion(Ex)?)$");
    static const Pattern disk_calls("^(f(data)?sync|m?sync(fs|_file_range)?|NtFlushBuffersFile)$");
    if (loop_calls.matches(wait.call)) return StackState::event_loop;
    if (wait.call == "flock" || wait.call == "fcntl") return StackState::lock;
    if (wait.state == "disk wait" || disk_calls.matches(wait.call)) return StackState::disk;
    const bool is_idle = idle_.contains(stack);
    const bool is_futex = wait.call.starts_with("futex") || wait.call == "restart_syscall";
    if (const auto state = is_futex ? told_by_frames(stack) : std::nullopt) return *state;
    return is_idle ? StackState::idle : wait.call.starts_with("futex") ? StackState::lock : StackState::other_wait;
  }

 private:
  enum class Hint : std::uint8_t { unknown, none, other, lock, idle, python_lock, dotnet_lock };

  static Hint hint_in(const Function& function) {
    static const Pattern locks(
        R"(pthread_(mutex|rwlock)_|ObjectMonitor::[eE]nter|ObjectSynchronizer::enter|mono_monitor_\w*enter)"
        R"(|Reentrant\w*Lock\$?\w*\.lock|StampedLock\.acquire|^System\.Threading\.(Monitor|Lock|ReaderWriterLockSlim)\.\w*Enter)");
    static const Pattern parks(R"(ConditionObject\.await|ObjectMonitor::wait|^System\.Threading\.Monitor\.\w*Wait)"
                               R"(|^runtime\.(stopm|gcstopm|mPark|sysmon)$)");
    if (locks.matches(function.name)) return Hint::lock;
    if (parks.matches(function.name)) return Hint::idle;
    // .NET 8 has no frame for Monitor.Enter. Its other waits have one of System.Threading.
    if (!function.assembly.empty() && function.kind == code::managed)
      return function.name.starts_with("System.Threading.") || function.name.starts_with("System.GC.")
                 ? Hint::other
                 : Hint::dotnet_lock;
    if (function.kind != code::managed || !function.file.ends_with(".py")) return Hint::none;
    // The standard library waits for conditions, queues and threads with a plain lock.
    static const Pattern waiting_modules(R"(/(threading|queue|(concurrent|multiprocessing)/.*)\.py$)");
    return waiting_modules.matches(function.file) ? Hint::idle : Hint::python_lock;
  }

  std::optional<StackState> told_by_frames(const Stack& stack) {
    bool is_in_semaphore = false;
    bool is_untimed = false;
    bool is_in_runtime = false;
    for (const Index location : stack.locations) {
      for (const Line& line : profile_.locations[location].lines) {
        const Function& function = profile_.functions[line.function];
        Hint& hint = hints_[line.function];
        if (hint == Hint::unknown) hint = hint_in(function);
        if (hint == Hint::lock || (hint == Hint::python_lock && is_in_semaphore)) return StackState::lock;
        if (hint == Hint::dotnet_lock && is_untimed && is_in_runtime) return StackState::lock;
        if (hint != Hint::none) return hint == Hint::idle ? std::optional(StackState::idle) : std::nullopt;
        is_in_semaphore |= function.name.find("sem_") != std::string::npos;
        is_untimed |= function.name.ends_with("pthread_cond_wait");
        is_in_runtime = function.kind == code::runtime;
      }
    }
    return std::nullopt;
  }

  const Profile& profile_;
  IdleStacks idle_;
  std::vector<Hint> hints_;  // by function
};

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
  std::optional<WaitStates> waits;
  std::vector<StackState> states;
  states.reserve(profile.stacks.size());
  for (const Stack& stack : profile.stacks) {
    const std::string& leaf = leaf_name(profile, stack);
    if (const auto wait = parse_wait(leaf)) {
      states.push_back((waits ? *waits : waits.emplace(profile)).of(stack, *wait));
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
