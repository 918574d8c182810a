#include "output/query/waits.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "output/query/pattern.h"
#include "output/query/provenance.h"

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
  // A socket that has only its own address listens, or takes datagrams from anyone.
  static const Pattern connections(R"(^(tcp|udp|unix) .* -> |^(unix )?socket$)");
  static const Pattern sockets("^(tcp |udp .* -> |unix |socket$)");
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

// The locks of Python, and the monitors of .NET 8, have no frame of their own: the caller's is next to the
// runtime's native code. Any other wait on a futex goes through their libraries.
WaitKind lock_entered_directly(const Profile& profile, std::span<const Place> callees, const Function& caller) {
  const auto has = [&](std::string_view part) {
    return std::ranges::any_of(
        callees, [&](const Place& place) { return place.function->name.find(part) != std::string::npos; });
  };
  const bool is_all_runtime = std::ranges::all_of(callees, [&](const Place& place) {
    return place.function->kind == code::runtime || is_systems(profile, *place.location, *place.function);
  });
  if (!is_all_runtime) return WaitKind::none;
  if (caller.file.ends_with(".py")) {
    return has("sem_") || has("PyThread_acquire_lock") ? WaitKind::lock
           : has("pthread_cond_timedwait")             ? WaitKind::gil
                                                       : WaitKind::none;
  }
  const bool is_framework = caller.name.starts_with("System.Threading.") || caller.name.starts_with("System.GC.");
  const bool is_monitor = !caller.assembly.empty() && !is_framework && has("pthread_cond_wait") &&
                          callees.back().function->kind == code::runtime;
  return is_monitor ? WaitKind::lock : WaitKind::none;
}

// Two threads of .NET's own wait on pipes, for a signal and for a debugger.
bool awaits_order_for_dotnet(const Profile& profile, std::span<const Place> places, const Wait& wait) {
  const auto is_dotnets = [&](const Place& place) {
    const std::string_view module = module_of(profile, *place.location);
    return module == "libcoreclr.so" || module == "libSystem.Native.so";
  };
  const auto is_of_system = [&](const Place& place) {
    return is_systems(profile, *place.location, *place.function);
  };
  return (wait.call == "read" || wait.call.starts_with("open")) && std::ranges::any_of(places, is_dotnets) &&
         is_of_system(places.back()) &&
         std::ranges::all_of(places, [&](const Place& place) { return is_dotnets(place) || is_of_system(place); });
}

// Pools of Node's workers wait for work in `Atomics.wait`.
bool is_parked_node_worker(std::span<const Place> places) {
  const auto has = [&](std::string_view start) {
    return std::ranges::any_of(places, [&](const Place& place) { return place.function->name.starts_with(start); });
  };
  return has("v8::internal::FutexEmulation::Wait") && has("node::worker::Worker::Run");
}

}  // namespace

std::optional<Wait> wait_of(const Profile& profile, const Stack& stack) {
  return parse_wait(profile.functions[profile.locations[stack.locations.front()].lines.front().function].name);
}

const WaitHint& Waits::hint_of(const Place& place) {
  std::optional<WaitHint>& hint = hints_[place.line->function];
  return hint ? *hint : hint.emplace(hint_in(*place.function));
}

bool Waits::is_own(const Place& place) {
  const auto [entry, is_new] = is_own_.try_emplace(place.line);
  if (!is_new) return entry->second;
  if (!claims_.empty()) return entry->second = is_claimed(profile_, *place.location, *place.function, claims_);
  return entry->second = is_own_code(profile_, *place.location, *place.function) &&
                         !is_systems(profile_, *place.location, *place.function);
}

// A lock decides wherever it is, as when a condition takes its mutex again. Else the outermost hint knows best.
WaitKind Waits::told_by_frames(std::span<const Place> callees, bool is_futex) {
  WaitKind told = WaitKind::none;
  bool has_managed = false;
  for (std::size_t index = 0; index < callees.size() && hint_of(callees[index]).job == Job::none; ++index) {
    WaitKind kind = hint_of(callees[index]).kind;
    const Function& function = *callees[index].function;
    const bool is_first_managed = function.kind == code::managed && !std::exchange(has_managed, true);
    if (kind == WaitKind::none && is_futex && is_first_managed)
      kind = lock_entered_directly(profile_, callees.first(index), function);
    if (kind == WaitKind::lock || kind == WaitKind::gil) return kind;
    if (kind != WaitKind::none && (kind != WaitKind::condition || told == WaitKind::none)) told = kind;
  }
  return told;
}

// Returns how many of the innermost places tell what the wait is for.
std::size_t Waits::find_callers(std::span<const Place> places, WaitMeaning& meaning) {
  std::size_t depth = places.size();
  bool is_between_jobs = is_parked_node_worker(places);
  bool has_managed = false;
  for (std::size_t index = 0; index < places.size(); ++index) {
    const Place& place = places[index];
    const WaitHint& hint = hint_of(place);
    // Some workers take their next job in the function that runs it.
    is_between_jobs |= hint.job == Job::of_pool && index > 0 && hint_of(places[index - 1]).kind == WaitKind::work;
    if (meaning.job == Job::none && !is_between_jobs) meaning.job = hint.job;
    // libuv may be stripped, and calls its handlers from many places.
    has_managed |= place.function->kind == code::managed;
    if (meaning.job == Job::none && !is_between_jobs && has_managed && place.function->name == "uv_run")
      meaning.job = Job::of_event_loop;
    if (hint.job != Job::none && meaning.own && !meaning.runner) meaning.runner = place;
    meaning.is_in_pool |= hint.is_pool_worker;
    // A native program may have locks of its own, as a database has. Their callers tell more.
    if (hint.kind == WaitKind::lock && depth == places.size()) meaning.own = meaning.called = std::nullopt;
    if (meaning.own || hint.kind != WaitKind::none || !is_own(place)) continue;
    meaning.own = place;
    if (index > 0) meaning.called = places[index - 1];
    if (place.function->kind == code::managed) depth = index + 1;
  }
  return depth;
}

WaitMeaning Waits::of(const Stack& stack) {
  const std::vector<Place> places = places_of(profile_, stack);
  WaitMeaning meaning;
  const std::span<const Place> callees = std::span(places).first(find_callers(places, meaning));
  const auto wait = wait_of(profile_, stack);
  if (!wait) return meaning;

  const bool is_futex = wait->call.starts_with("futex");
  // A wait that a stop broke into may not show its call.
  const bool is_restarted = wait->call == "restart_syscall";
  const WaitKind by_call = told_by_call(*wait);
  const WaitKind by_frames = told_by_frames(callees, is_futex);
  const bool frames_decide = by_frames >= WaitKind::result ||
                             (by_frames == WaitKind::timer && by_call == WaitKind::work) ||
                             (by_frames != WaitKind::none && (is_futex || is_restarted));
  meaning.kind = frames_decide && by_call != WaitKind::disk && by_call != WaitKind::peer ? by_frames : by_call;
  const auto polls = [](const Place& place) { return place.function->name.ends_with("poll"); };
  if (meaning.kind == WaitKind::unknown && is_restarted && std::ranges::any_of(callees, polls))
    meaning.kind = WaitKind::work;
  if (meaning.kind == WaitKind::unknown && awaits_order_for_dotnet(profile_, places, *wait))
    meaning.kind = WaitKind::work;
  // In a job, a queue is more likely to be a pool of connections.
  if (meaning.kind == WaitKind::work && by_frames == WaitKind::work && meaning.job != Job::none)
    meaning.kind = WaitKind::condition;

  // Native workers wait for work on bare conditions. Managed ones have queues, so theirs may stand for anything.
  const auto serves_managed_code = [&](const Place& place) { return hint_of(place).serves_managed_code; };
  // Python has no threads of its own.
  const auto is_python = [](const Place& place) { return place.function->file.ends_with(".py"); };
  const bool is_managed = (profile_.mappings.empty() && std::ranges::any_of(places, serves_managed_code)) ||
                          (meaning.own && meaning.own->function->kind == code::managed) ||
                          std::ranges::any_of(callees, is_python);
  // A ring may wait for a disk as well as for events.
  meaning.is_idle = wait->state == "sleeping" && meaning.job == Job::none && wait->call != "io_uring_enter" &&
                    meaning.kind < (is_managed ? WaitKind::condition : WaitKind::result);
  return meaning;
}

std::vector<Place> innermost_places(const Profile& profile, const Stack& stack, const WaitMeaning& meaning,
                                    std::size_t most) {
  std::vector<Place> places = places_of(profile, stack);
  if (meaning.called) places.erase(places.begin(), std::ranges::find(places, meaning.called->line, &Place::line));
  if (meaning.runner) places.erase(std::ranges::find(places, meaning.runner->line, &Place::line), places.end());
  std::erase_if(places, [&](const Place& place) { return is_systems(profile, *place.location, *place.function); });
  const auto keep_only = [&](const auto& is_wanted) {
    if (std::ranges::none_of(places, is_wanted)) return false;
    std::erase_if(places, std::not_fn(is_wanted));
    return true;
  };
  // A Python program may have been installed among its libraries.
  if (!keep_only([&](const Place& place) { return is_own_code(profile, *place.location, *place.function); }) &&
      !keep_only([](const Place& place) { return place.function->file.find("-packages/") != std::string::npos; }))
    keep_only([](const Place& place) { return place.function->kind == code::managed; });
  places.resize(std::min(places.size(), most));
  return places;
}

std::string_view name_of(WaitKind kind) {
  constexpr std::array names = {"",          "events", "work", "timer",   "end of a thread or process",
                                "condition", "result", "lock", "the GIL", "disk",
                                "peer",      "unknown"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string describe(const Place& place) {
  const std::string& file = place.function->file;
  if (file.empty() || place.line->number == 0) return place.function->name;
  return fmt::format("{} ({}:{})", place.function->name, base_name(file), place.line->number);
}

bool is_systems(const Profile& profile, const Location& location, const Function& function) {
  static const Pattern libraries(
      R"(^(lib(c|pthread|rt)[-.].*so|ld-musl|\[vdso\]|(?i:ntdll|kernelbase|kernel32)\.dll))");
  // For a static program.
  static const Pattern functions(
      R"(^_*(libc_|GI_|lll_|futex_|pthread_|(new_)?sem_|IO_|(internal_)?syscall_cancel))");
  return kind_of(profile, location, function) == CodeKind::kernel ||
         libraries.matches(module_of(profile, location)) ||
         (function.kind != code::managed && functions.matches(function.name));
}

}  // namespace sampler::output
