#pragma once

#include <atomic>
#include <future>
#include <mutex>

#include "attach/base/error.h"
#include "attach/etw/machine.h"
#include "attach/etw/trace_calls.h"

namespace sampler::attach::etw {

// A live session, and all that it changes on the machine. Both outlive their maker, so every way out undoes them.
class Session {
 public:
  // Throws Error, with all undone.
  Session(TraceCalls& calls, Duration interval, const Scope& scope);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { end(); }

  // Those that have come since the last call.
  std::vector<Event> take_events();
  // Events, since the last call.
  std::uint64_t take_lost();
  // Since the start, up to the last `take_lost`.
  std::uint64_t lost_buffers() const { return lost_by_windows_.buffers; }
  bool has_delivered() const { return has_delivered_; }
  // As when another program stopped it.
  bool has_ended() const;

  // Waits for the last events. Returns the first thing that went wrong since the start.
  std::optional<Error> end();

 private:
  void clear_orphans();
  void begin(Duration interval, const Scope& scope);
  void undo();
  void attempt(const std::function<void()>& call);
  void keep(Event event);

  TraceCalls& calls_;
  std::string name_;
  Duration interval_before_{};
  std::atomic<bool> is_running_ = false;
  std::atomic<bool> has_delivered_ = false;
  std::optional<Error> failure_;
  Losses lost_by_windows_;

  std::mutex mutex_;
  std::vector<Event> events_;
  std::size_t waiting_bytes_ = 0;
  std::uint64_t lost_ = 0;

  std::future<void> consumer_;
};

}  // namespace sampler::attach::etw
