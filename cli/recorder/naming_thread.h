#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "cli/recorder/abandonable_thread.h"
#include "cli/recorder/counter.h"
#include "cli/recorder/recording.h"
#include "cli/recorder/writer_thread.h"

namespace sampler::cli {

// Shows what was counted over the last `length`, as `top` does. If the engine ended that time, the profile
// has its statistics, which cover all the time since it last did.
using LiveView = std::function<void(const output::Profile& profile, attach::Duration length)>;

// Names frames while they are being recorded, so that little is left at the end, and makes a profile of each
// interval for the writer thread. It owns `recording` until `finish` returns.
class NamingThread {
 public:
  // The most intervals that wait. Together they also hold no more than one `Totals` may.
  static constexpr std::size_t most_intervals = 64;

  // `view` may be null. `stop` is set if the thread fails.
  NamingThread(const RecordOptions& options, Recording& recording, WriterThread& writer, LiveView view,
               std::atomic<bool>& stop);
  NamingThread(const NamingThread&) = delete;
  NamingThread& operator=(const NamingThread&) = delete;
  ~NamingThread() { close(); }

  // None of these waits. An interval that the engine has ended is saved, unless it was only for the view.
  void add(NameRequests requests);
  void add(Counter::Handover handover);
  bool has_room() const;
  // Whether it is time to add an interval for the live view.
  bool wants_update() const { return attach::Clock::now() >= next_update_.load(); }

  // Waits until the earlier intervals are saved and all is named, or the thread is stuck or has failed. The
  // recording then has all that is not saved.
  void finish(Counter::Handover last);
  const AbandonableThread& thread() const { return thread_; }

 private:
  enum class Write : std::uint8_t { none, under_way, done, failed };

  struct QueuedInterval {
    Interval interval;
    attach::Duration length;  // since the one before was added
  };

  void close();
  bool has_urgent_work() const;
  bool is_to_be_saved(const Interval& interval) const;
  void show(const QueuedInterval& queued);
  void take_next_interval();
  void work();

  const RecordOptions& options_;
  Recording& recording_;
  WriterThread& writer_;
  LiveView view_;
  attach::Time last_added_;  // the resolver thread's
  std::atomic<attach::Time> next_update_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<NameRequests> requests_;
  std::deque<QueuedInterval> intervals_;
  Write write_ = Write::none;
  bool is_closed_ = false;

  AbandonableThread thread_;
};

}  // namespace sampler::cli
