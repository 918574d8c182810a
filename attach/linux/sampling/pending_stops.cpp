#include "attach/linux/sampling/pending_stops.h"

#include <algorithm>

#include "attach/linux/ptrace/tracer_thread.h"

namespace sampler::attach {

using namespace std::chrono_literals;

bool PendingStops::request(ThreadId thread, ProcessId process, Requester& requester, bool is_prompt) {
  if (awaited_.empty()) none_stopped_at_ = Clock::now();
  awaited_[thread] = {&requester, Clock::now(), is_prompt};
  if (request_stop(thread, process)) return true;
  awaited_.erase(thread);
  return false;
}

bool PendingStops::cancel(ThreadId thread, const Requester& requester) {
  std::erase_if(captured_, [&](const auto& entry) { return entry.first == &requester; });
  const auto entry = awaited_.find(thread);
  if (entry == awaited_.end() || entry->second.requester != &requester) return false;
  awaited_.erase(entry);
  return true;
}

void PendingStops::take_events() {
  for (Time before = Clock::now();; before = Clock::now()) {
    const auto event = poll_event();
    if (!event) {
      none_stopped_at_ = before;
      return;
    }
    const bool exited = event->kind == ThreadEvent::Kind::exited;
    if (exited && target_ != nullptr && event->thread == target_->id()) target_->reaped_status = event->value;
    if (const auto awaited = awaited_.extract(event->thread)) {
      Requester* requester = awaited.mapped().requester;
      Outcome outcome = {std::nullopt, none_stopped_at_, Clock::now()};
      if (!exited) outcome.capture = requester->capture(*event);
      captured_.emplace_back(requester, std::move(outcome));
    } else if (!exited) {
      release_unawaited(*event);
    }
  }
}

void PendingStops::capture_stopped() {
  if (!awaited_.empty()) take_events();
}

void PendingStops::account() {
  for (; !captured_.empty(); captured_.pop_front())
    captured_.front().first->account_for(std::move(captured_.front().second));
}

void PendingStops::serve() {
  if (may_hold_threads()) take_events();
  account();
}

void PendingStops::serve_awaited() {
  capture_stopped();
  account();
}

void PendingStops::serve_prompt() {
  const auto is_due = [](const auto& entry) {
    return entry.second.is_prompt && Clock::now() - entry.second.since < 50us;
  };
  while (std::ranges::any_of(awaited_, is_due)) take_events();
  account();
}

// A thread that is let go before it stops may see EINTR, so give each the time to get a core.
void PendingStops::finish() {
  static constexpr Duration patience = 400ms;
  const auto may_yet_stop = [](const auto& entry) { return Clock::now() - entry.second.since < patience; };
  for (serve(); std::ranges::any_of(awaited_, may_yet_stop); serve()) wait_for_stop(Clock::now() + 10ms);
  for (const auto& [thread, awaited] : std::exchange(awaited_, {})) awaited.requester->account_for({});
}

}  // namespace sampler::attach
