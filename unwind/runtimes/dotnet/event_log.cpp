#include "unwind/runtimes/dotnet/event_log.h"

#include <cmath>

#include "symbols/clr/managed_names.h"

namespace sampler::unwind::dotnet {
namespace {

using namespace std::chrono_literals;

enum StackedEventId : std::uint32_t {
  allocation_tick = 10,
  exception_thrown = 80,
  contention_start = 81,
  contention_stop = 91,
  allocation_sampled = 303,
};

constexpr std::uint64_t largest_allocation = 1ULL << 40;
constexpr std::size_t longest_type_name = 2000;

LoggedEvent logged_event(EventKind kind, const Event& event, std::uint64_t amount, std::string_view type) {
  return {{kind, event.time, event.time, static_cast<attach::ThreadId>(event.thread), amount,
           symbols::display_type(type.substr(0, longest_type_name))},
          event.stack};
}

// An `await` throws again through these.
bool only_passes_on(std::string_view method) {
  return method.find("::IL_STUB") != std::string_view::npos ||
         method.starts_with("System.Runtime.ExceptionServices.ExceptionDispatchInfo::Throw") ||
         (method.starts_with("System.Runtime.CompilerServices.") &&
          method.find("TaskAwaiter") != std::string_view::npos);
}

// The runtime picks each byte with the same small chance, so an object stands for its size over the chance that one
// of its bytes is picked.
std::uint64_t bytes_for_sample(std::uint64_t size) {
  constexpr double mean_distance = 100 * 1024;
  const auto bytes = static_cast<double>(std::clamp<std::uint64_t>(size, 1, largest_allocation));
  return static_cast<std::uint64_t>(std::llround(bytes / -std::expm1(-bytes / mean_distance)));
}

}  // namespace

WalkEnd end_of_stack(const std::vector<std::uint64_t>& stack) {
  constexpr std::size_t most_frames = 100;
  return stack.size() == most_frames ? WalkEnd::truncated_by_runtime : WalkEnd::root;
}

void trim_to_cause(StackedEvent& event, const symbols::ModuleSet& modules, ManagedRoles& roles) {
  if (event.kind == EventKind::allocation) return;
  const Activity reporting = event.kind == EventKind::exception ? Activity::exceptions : Activity::monitors;
  Frames& frames = event.frames;
  std::size_t cause = 0;
  for (std::size_t index = 0; index + 1 < frames.size(); ++index) {
    const CodeRole role = roles.of(frames[index]);
    if (role.activity != reporting && role.activity != Activity::tracing &&
        (role.owner == CodeRole::program || !only_passes_on(method_at(modules, frames[index]))))
      break;
    cause = index + 1;
  }
  if (event.kind == EventKind::contention && cause > 0 &&
      method_at(modules, frames[cause - 1]).starts_with("System.Threading.Lock"))
    event.type = "System.Threading.Lock";
  frames.erase(frames.begin(), frames.begin() + static_cast<std::ptrdiff_t>(cause));
}

void EventLog::add(const Event& event, attach::Time listening_since) {
  switch (event.id) {
    case allocation_tick:
    case allocation_sampled: return add_allocation(event);
    case exception_thrown: return add_exception(event);
    case contention_start: return begin_wait(event);
    case contention_stop: return end_wait(event, listening_since);
    default: return;
  }
}

// A tick has the bytes since the one before, and the type of the object that made them more than 100 KB.
void EventLog::add_allocation(const Event& event) {
  const bool is_tick = event.id == allocation_tick;
  has_random_samples_ |= !is_tick;
  if (is_tick && has_random_samples_) return;
  symbols::ByteReader reader(event.payload, is_tick ? 10 : 6);
  std::uint64_t bytes = is_tick ? std::min(reader.read<std::uint64_t>(), largest_allocation) : 0;
  reader.take(pointer_size_);
  const std::string type = attach::read_utf16(reader);
  if (!is_tick) {
    reader.take(pointer_size_);
    bytes = bytes_for_sample(reader.read<std::uint64_t>());
  }
  if (!reader.ok()) return;
  counts_.allocated_bytes += bytes;
  logged_.push_back(logged_event(EventKind::allocation, event, bytes, type));
}

void EventLog::add_exception(const Event& event) {
  symbols::ByteReader reader(event.payload);
  const std::string type = attach::read_utf16(reader);
  const bool fits = counts_.exceptions.size() < most_exception_types || counts_.exceptions.contains(type);
  ++counts_.exceptions[fits ? type : "[other]"];
  logged_.push_back(logged_event(EventKind::exception, event, 1, type));
}

// Before .NET 8 it tells neither the lock nor its holder.
void EventLog::begin_wait(const Event& event) {
  symbols::ByteReader reader(event.payload);
  if (reader.byte() != 0) return;
  if (waits_.size() > attach::max_threads) waits_.clear();
  LoggedEvent& wait = waits_[event.thread] = logged_event(EventKind::contention, event, 0, "");
  reader.take(2);
  for (std::uint64_t* address : {&wait.lock.first, &wait.lock.second})
    *address = pointer_size_ == 8 ? reader.read<std::uint64_t>() : reader.read<std::uint32_t>();
  wait.event.holder = static_cast<attach::ThreadId>(reader.read<std::uint64_t>());
}

void EventLog::end_wait(const Event& event, attach::Time listening_since) {
  symbols::ByteReader reader(event.payload);
  if (reader.byte() != 0) return;
  reader.take(2);
  const auto nanoseconds = reader.read<double>();
  auto begun = waits_.extract(event.thread);
  if (begun) {
    log_wait(std::move(begun.mapped()), event.time);
  } else if (nanoseconds > 0 && nanoseconds < 1e15) {
    LoggedEvent wait = {logged_event(EventKind::contention, event, 0, "").event};
    wait.event.start = std::max(event.time - 1ns * static_cast<std::int64_t>(nanoseconds), listening_since);
    log_wait(std::move(wait), event.time);
  }
}

void EventLog::end_waits(attach::Time time) {
  for (auto& [thread, wait] : std::exchange(waits_, {})) log_wait(std::move(wait), time);
}

void EventLog::cut_long_waits(attach::Time time) {
  for (auto& [thread, wait] : waits_) {
    if (time - wait.event.start < 500ms) continue;
    log_wait(wait, time);
    wait.event.start = time;
    wait.event.is_continued = true;
  }
}

void EventLog::log_wait(LoggedEvent wait, attach::Time end) {
  const attach::Duration time = std::clamp<attach::Duration>(end - wait.event.start, {}, 10'000h);
  wait.event.start = end - time;
  wait.event.end = end;
  wait.event.amount = static_cast<std::uint64_t>(time / 1ns);
  counts_.contentions += wait.event.is_continued ? 0 : 1;
  counts_.contended = std::min<attach::Duration>(counts_.contended + time, 1'000'000h);
  logged_.push_back(std::move(wait));
}

}  // namespace sampler::unwind::dotnet
