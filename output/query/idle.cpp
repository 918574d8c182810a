#include "output/query/idle.h"

#include "output/profile/frames.h"
#include "output/query/pattern.h"

namespace sampler::output {

IdleStacks::IdleStacks(const Profile& profile) : profile_(profile) {
  static const Pattern parks(
      R"(pthread_cond_\w*wait|pthread_\w*join|sem_(timed|clock)?wait|^cnd_\w*wait|^gomp_\w*barrier_wait)"
      R"(|condition_variable\w*::|Condvar::wait|thread::\w*::park|Parker::park|thread::park|^runtime\.notet?sleep)");
  static const Pattern resumed_calls(R"(^_*(GI_+|libc_)?(poll|(clock_)?nanosleep)\b)");
  for (const Function& function : profile.functions) {
    const std::string& name = function.name;
    roles_.push_back({leaf_named(name), name.find("pthread_mutex_") != std::string::npos, parks.matches(name),
                      resumed_calls.matches(name)});
  }
}

IdleStacks::Leaf IdleStacks::leaf_named(std::string_view name) {
  static const Pattern idle_calls(
      "^(accept4?|epoll_p?wait2?|p?poll|p?select|wait4|waitid|pause|sigsuspend|sigtimedwait|(clock_)?nanosleep"
      "|io_p?getevents|msgrcv|mq_timedreceive)$");
  static const Pattern sources_of_events(R"(^/dev/(tty|pts/|console)|eventfd\]|timerfd\]|signalfd\]|inotify$)");
  const auto wait = parse_wait(name);
  if (!wait || wait->state != "sleeping") return Leaf::busy;
  if (wait->call.starts_with("futex")) return Leaf::futex;
  if (wait->call == "restart_syscall") return Leaf::restarted_call;
  const bool is_idle =
      wait->call.starts_with("read") ? sources_of_events.matches(wait->object) : idle_calls.matches(wait->call);
  return is_idle ? Leaf::idle : Leaf::busy;
}

// A futex serves locks too, so its callers decide.
bool IdleStacks::waits_on_condition(const Stack& stack) const {
  for (const Index location : stack.locations) {
    for (const Line& line : profile_.locations[location].lines) {
      // On waking, a condition takes its mutex again.
      if (roles_[line.function].locks) return false;
      if (roles_[line.function].parks) return true;
    }
  }
  return false;
}

bool IdleStacks::contains(const Stack& stack) const {
  const Leaf leaf = roles_[profile_.locations[stack.locations.front()].lines.front().function].as_leaf;
  if (leaf == Leaf::busy || leaf == Leaf::idle) return leaf == Leaf::idle;
  // A wait that a stop broke into no longer shows its call, but the C library's function has that name.
  for (const Index location : stack.locations) {
    if (leaf == Leaf::restarted_call && roles_[profile_.locations[location].lines.back().function].sleeps)
      return true;
  }
  return waits_on_condition(stack);
}

}  // namespace sampler::output
