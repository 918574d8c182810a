#include "output/idle.h"

#include "output/frames.h"
#include "output/pattern.h"

namespace sampler::output {
namespace {

// A futex serves locks too, so its callers decide.
bool waits_on_condition(const Profile& profile, const Stack& stack) {
  static const Pattern parks(
      R"(pthread_cond_\w*wait|pthread_\w*join|sem_(timed|clock)?wait|^cnd_\w*wait|^gomp_\w*barrier_wait)"
      R"(|condition_variable\w*::|Condvar::wait|thread::\w*::park|Parker::park|thread::park|^runtime\.notet?sleep)");
  for (const Index location : stack.locations) {
    for (const Line& line : profile.locations[location].lines) {
      const std::string& name = profile.functions[line.function].name;
      // On waking, a condition takes its mutex again.
      if (name.find("pthread_mutex_") != std::string::npos) return false;
      if (parks.matches(name)) return true;
    }
  }
  return false;
}

}  // namespace

bool is_idle(const Profile& profile, const Stack& stack) {
  static const Pattern idle_calls(
      "^(accept4?|epoll_p?wait2?|p?poll|p?select|wait4|waitid|pause|sigsuspend|sigtimedwait|(clock_)?nanosleep"
      "|io_p?getevents|msgrcv|mq_timedreceive)$");
  static const Pattern sources_of_events(R"(^/dev/(tty|pts/|console)|eventfd\]|timerfd\]|signalfd\]|inotify$)");
  const Location& leaf = profile.locations[stack.locations.front()];
  const auto wait = parse_wait(profile.functions[leaf.lines.front().function].name);
  if (!wait || wait->state != "sleeping") return false;
  if (wait->call.starts_with("read")) return sources_of_events.matches(wait->object);
  if (wait->call.starts_with("futex")) return waits_on_condition(profile, stack);
  if (wait->call != "restart_syscall") return idle_calls.matches(wait->call);

  // A wait that a stop broke into no longer shows its call, but the C library's function has that name.
  static const Pattern resumed_calls(R"(^_*(GI_+|libc_)?(poll|(clock_)?nanosleep)\b)");
  for (const Index location : stack.locations) {
    if (resumed_calls.matches(profile.functions[profile.locations[location].lines.back().function].name))
      return true;
  }
  return waits_on_condition(profile, stack);
}

}  // namespace sampler::output
