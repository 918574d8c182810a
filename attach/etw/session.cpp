#include "attach/etw/session.h"

#include <fmt/core.h>

#include <charconv>

namespace sampler::attach::etw {
namespace {

using namespace std::chrono_literals;

// The interval to go back to follows, in nanoseconds. If this program is killed, the next run so finds it.
constexpr std::string_view name_start = "sampler-restores-";
constexpr std::size_t most_waiting_bytes = 256U << 20;

constexpr std::uint64_t clr_code = 0x20018;  // loader, JIT, and the maps from IL to machine code
constexpr std::uint64_t list_at_once = 0x40;

}  // namespace

Session::Session(TraceCalls& calls, Duration interval, const Scope& scope) : calls_(calls) {
  try {
    begin(interval, scope);
  } catch (...) {
    end();
    throw;
  }
}

// The lock is ours, so the maker of such a session is gone.
void Session::clear_orphans() {
  for (const std::string& name : calls_.session_names()) {
    if (!name.starts_with(name_start)) continue;
    Duration::rep interval = 0;
    std::from_chars(name.data() + name_start.size(), name.data() + name.size(), interval);
    if (interval > 0) calls_.set_interval(Duration(interval));
    calls_.stop(name);
  }
}

void Session::begin(Duration interval, const Scope& scope) {
  calls_.claim();
  clear_orphans();
  interval_before_ = calls_.interval();
  name_ = fmt::format("{}{}", name_start, interval_before_.count());
  calls_.on_crash([this] { undo(); });
  calls_.start(name_);
  is_running_ = true;
  calls_.set_interval(interval);
  calls_.open();
  consumer_ =
      std::async(std::launch::async, [this] { calls_.consume([this](Event event) { keep(std::move(event)); }); });
  calls_.enable(Provider::clr, clr_code, scope.children ? std::nullopt : scope.target);
  calls_.enable(Provider::clr_rundown, clr_code | list_at_once, scope.children ? std::nullopt : scope.target);
  calls_.start_sampling();
}

void Session::keep(Event event) {
  has_delivered_ = true;
  const std::lock_guard lock(mutex_);
  if (waiting_bytes_ > most_waiting_bytes) {
    ++lost_;
    return;
  }
  waiting_bytes_ += sizeof event + event.payload.size();
  events_.push_back(std::move(event));
}

std::vector<Event> Session::take_events() {
  const std::lock_guard lock(mutex_);
  waiting_bytes_ = 0;
  return std::exchange(events_, {});
}

std::uint64_t Session::take_lost() {
  const std::uint64_t before = lost_by_windows_.events;
  if (is_running_) attempt([&] { lost_by_windows_ = calls_.losses(); });
  const std::lock_guard lock(mutex_);
  return std::exchange(lost_, 0) + std::max(lost_by_windows_.events, before) - before;
}

bool Session::has_ended() const { return consumer_.wait_for(0s) == std::future_status::ready; }

void Session::attempt(const std::function<void()>& call) try { call(); } catch (const Error& error) {
  if (!failure_) failure_ = error;
}

// The interval first: while the session is there, its name tells what that was.
void Session::undo() {
  if (!is_running_.exchange(false)) return;
  for (const std::function<void()>& step : std::initializer_list<std::function<void()>>{
           [&] { calls_.set_interval(interval_before_); }, [&] { calls_.stop(name_); }}) {
    try {
      step();
    } catch (const Error&) {
      attempt(step);
    }
  }
}

std::optional<Error> Session::end() {
  undo();
  calls_.on_crash(nullptr);
  if (consumer_.valid()) consumer_.wait_for(failure_ ? 0s : 3s);
  calls_.close();
  if (consumer_.valid()) attempt([&] { consumer_.get(); });
  return failure_;
}

}  // namespace sampler::attach::etw
