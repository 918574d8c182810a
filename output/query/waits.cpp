#include "output/query/waits.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "output/query/own_code.h"
#include "output/query/pattern.h"

namespace sampler::output {
namespace {

// Leaf first, without markers.
std::vector<Place> places_of(const Profile& profile, const Stack& stack) {
  std::vector<Place> places;
  for (const Index index : stack.locations) {
    const Location& location = profile.locations[index];
    for (const Line& line : location.lines) {
      const Function& function = profile.functions[line.function];
      if (!is_marker(function.name)) places.push_back({&location, &line, &function});
    }
  }
  return places;
}

WaitKind told_by_call(const Wait& wait) {
  static const Pattern disk_calls("^(f(data)?sync|m?sync(fs|_file_range)?|NtFlushBuffersFile)$");
  static const Pattern loop_calls("^(epoll_p?wait2?|accept4?|io_uring_enter|NtRemoveIoCompletion(Ex)?)$");
  static const Pattern work_calls("^(pause|sigsuspend|sigtimedwait|io_p?getevents|msgrcv|mq_timedreceive)$");
  static const Pattern polls("^p?(poll|select)$");
  static const Pattern sources_of_events(R"(^/dev/(tty|pts/|console)|eventfd\]|timerfd\]|signalfd\]|inotify$)");
  // A socket that has only its own address listens, or is a server's end.
  static const Pattern connections(R"(^(tcp|udp) .* -> |^(unix )?socket$)");
  static const Pattern sockets("^(tcp|udp|unix) |^socket$");
  if (wait.call == "flock" || wait.call == "fcntl") return WaitKind::lock;
  if (wait.state == "disk wait" || disk_calls.matches(wait.call)) return WaitKind::disk;
  if (loop_calls.matches(wait.call)) return WaitKind::event_loop;
  if (polls.matches(wait.call)) return connections.matches(wait.object) ? WaitKind::peer : WaitKind::work;
  if (work_calls.matches(wait.call) || (wait.call.starts_with("read") && sources_of_events.matches(wait.object)))
    return WaitKind::work;
  if (wait.call.ends_with("nanosleep")) return WaitKind::timer;
  if (wait.call == "wait4" || wait.call == "waitid") return WaitKind::child;
  return sockets.matches(wait.object) ? WaitKind::peer : WaitKind::unknown;
}

// The locks of Python, and the monitors of .NET 8 and Mono, have no frame of their own: the caller's is next to the
// runtime's native code. Any other wait on a futex goes through their libraries.
bool enters_lock_directly(std::span<const Place> callees, const Function& caller) {
  const auto has = [&](std::string_view part) {
    return std::ranges::any_of(
        callees, [&](const Place& place) { return place.function->name.find(part) != std::string::npos; });
  };
  if (caller.file.ends_with(".py")) return has("sem_") || has("PyThread_acquire_lock");
  const bool is_framework = caller.name.starts_with("System.Threading.") || caller.name.starts_with("System.GC.");
  return !caller.assembly.empty() && !is_framework && !callees.empty() &&
         callees.back().function->kind == code::runtime && has("pthread_cond_wait");
}

}  // namespace

std::optional<Wait> wait_of(const Profile& profile, const Stack& stack) {
  return parse_wait(profile.functions[profile.locations[stack.locations.front()].lines.front().function].name);
}

const WaitHint& Waits::hint_of(const Place& place) {
  std::optional<WaitHint>& hint = hints_[place.line->function];
  return hint ? *hint : hint.emplace(hint_in(*place.function));
}

// A lock decides wherever it is, as when a condition takes its mutex again. Else the outermost hint knows best.
WaitKind Waits::told_by_frames(std::span<const Place> callees, const WaitMeaning& meaning, bool is_futex) {
  WaitKind told = WaitKind::none;
  bool has_managed = false;
  for (std::size_t index = 0; index < callees.size(); ++index) {
    const WaitHint& hint = hint_of(callees[index]);
    if (hint.job != Job::none && meaning.job != Job::none) break;
    const Function& function = *callees[index].function;
    const bool is_first_managed = function.kind == code::managed && !std::exchange(has_managed, true);
    if (hint.kind == WaitKind::lock || (hint.kind == WaitKind::none && is_futex && is_first_managed &&
                                        enters_lock_directly(callees.first(index), function)))
      return WaitKind::lock;
    if (hint.kind != WaitKind::none && (hint.kind != WaitKind::condition || told == WaitKind::none))
      told = hint.kind;
  }
  return told;
}

WaitMeaning Waits::of(const Stack& stack) {
  const auto wait = wait_of(profile_, stack);
  const std::vector<Place> places = places_of(profile_, stack);
  WaitMeaning meaning;
  std::size_t depth = places.size();
  bool awaits_job = false;
  for (std::size_t index = 0; index < places.size(); ++index) {
    const WaitHint& hint = hint_of(places[index]);
    awaits_job |= places[index].function->name.ends_with("ThreadPoolExecutor.getTask");
    if (meaning.job == Job::none && !awaits_job) meaning.job = hint.job;
    meaning.is_in_pool |= hint.is_pool_worker;
    // A native program may have locks of its own, as a database has. Their callers tell more.
    if (hint.kind == WaitKind::lock && meaning.own && meaning.own->function->kind != code::managed)
      meaning.own = meaning.called = std::nullopt;
    if (meaning.own || hint.kind != WaitKind::none ||
        !is_own_code(profile_, *places[index].location, *places[index].function) ||
        is_systems(profile_, *places[index].location, *places[index].function))
      continue;
    meaning.own = places[index];
    if (index > 0) meaning.called = places[index - 1];
    depth = index + 1;
  }
  if (!wait) return meaning;

  const bool is_futex = wait->call.starts_with("futex");
  const WaitKind by_call = told_by_call(*wait);

  const bool is_managed = meaning.own && meaning.own->function->kind == code::managed;
  const WaitKind by_frames =
      told_by_frames(std::span(places).first(is_managed ? depth : places.size()), meaning, is_futex);
  const bool frames_decide =
      by_frames >= WaitKind::result || (by_frames != WaitKind::none && by_call == WaitKind::unknown &&
                                        (is_futex || wait->call == "restart_syscall"));
  meaning.kind = frames_decide && by_call != WaitKind::disk && by_call != WaitKind::peer ? by_frames : by_call;
  // A wait that a stop broke into may not show its call.
  if (meaning.kind == WaitKind::unknown && wait->call == "restart_syscall" &&
      std::ranges::any_of(places, [](const Place& place) { return place.function->name.ends_with("poll"); }))
    meaning.kind = WaitKind::work;
  // Native workers wait for work on bare conditions. Managed ones have queues, so theirs may stand for anything.
  const WaitKind first_busy = is_managed ? WaitKind::condition : WaitKind::result;
  meaning.is_idle = wait->state == "sleeping" && meaning.kind < first_busy && meaning.job == Job::none;
  return meaning;
}

std::vector<Place> innermost_places(const Profile& profile, const Stack& stack, const WaitMeaning& meaning,
                                    std::size_t most) {
  std::vector<Place> places = places_of(profile, stack);
  if (meaning.called) places.erase(places.begin(), std::ranges::find(places, meaning.called->line, &Place::line));
  std::erase_if(places, [&](const Place& place) { return is_systems(profile, *place.location, *place.function); });
  const auto is_foreign = [&](const Place& place) {
    return !is_own_code(profile, *place.location, *place.function);
  };
  const auto is_native = [](const Place& place) { return place.function->kind != code::managed; };
  if (!std::ranges::all_of(places, is_foreign)) {
    std::erase_if(places, is_foreign);
  } else if (!std::ranges::all_of(places, is_native)) {
    std::erase_if(places, is_native);
  }
  places.resize(std::min(places.size(), most));
  return places;
}

std::string_view name_of(WaitKind kind) {
  constexpr std::array names = {"",          "events", "work", "timer", "end of a thread or process",
                                "condition", "result", "lock", "disk",  "peer",
                                "unknown"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string describe(const Place& place) {
  const std::string& file = place.function->file;
  if (file.empty() || place.line->number == 0) return place.function->name;
  return fmt::format("{} ({}:{})", place.function->name, file.substr(file.find_last_of("/\\") + 1),
                     place.line->number);
}

bool is_systems(const Profile& profile, const Location& location, const Function& function) {
  static const Pattern libraries(
      R"(^(lib(c|pthread|rt)[-.].*so|ld-musl|\[vdso\]|(?i:ntdll|kernelbase|kernel32)\.dll))");
  // For a static program.
  static const Pattern functions(R"(^_*(libc_|GI_|lll_|futex_|pthread_|new_sem_|IO_|(internal_)?syscall_cancel))");
  return kind_of(profile, location, function) == CodeKind::kernel ||
         libraries.matches(module_of(profile, location)) ||
         (function.kind != code::managed && functions.matches(function.name));
}

}  // namespace sampler::output
