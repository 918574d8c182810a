#pragma once

#include <deque>

#include "unwind/runtimes/hotspot/counters.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::hotspot {

// Counts collections and their pauses, by polling the VM's counters. Those have totals, and the times of each
// collector's last pause only. Generation 0 is the young one, 1 stands for a concurrent cycle and 2 for a full
// collection.
class Collections {
 public:
  Collections(const attach::Process& process, const Layout& layout)
      : process_(process), layout_(layout), counters_(process, layout) {}

  void poll();
  bool are_known() const { return cycle_counter_ != 0 || !collectors_.empty(); }

  std::vector<Pause> pauses_between(attach::Time start, attach::Time end) const;
  // That of the pause at that time. For a thread that works only in pauses, it may be one whose time is not known.
  std::optional<int> generation_at(attach::Time time, bool is_in_a_pause) const;

  // Adds what has happened since the last call.
  void add_to(RuntimeReport& report);

 private:
  // All but the first are in the VM's ticks. It counts a pause as that begins, and adds its time as it ends.
  struct Reading {
    std::uint64_t begun = 0, time = 0, last_start = 0, last_end = 0;

    bool is_paused() const { return last_start > last_end; }
    std::uint64_t ended() const { return begun - (is_paused() && begun > 0 ? 1 : 0); }
    bool operator==(const Reading&) const = default;
  };
  struct Collector {
    int generation = 0;
    unsigned pauses_in_each = 0;  // 0 if that varies
    std::array<std::uint64_t, 4> addresses{};
    std::optional<Reading> last;
  };

  void find_counters();
  attach::Duration duration_of(std::uint64_t ticks) const;
  attach::Time time_of(std::uint64_t ticks, attach::Time now);
  std::optional<Reading> read(const Collector& collector) const;
  void follow(Collector& collector);
  void follow_cycles();

  const attach::Process& process_;
  const Layout& layout_;
  Counters counters_;
  std::vector<Collector> collectors_;
  std::uint64_t ticks_per_second_ = 0;
  attach::Time vm_start_;
  attach::Time polled_;

  // For collectors whose own counters do not tell these.
  std::uint64_t cycle_counter_ = 0;
  std::uint64_t safepoint_timer_ = 0;
  std::optional<std::pair<std::uint32_t, std::uint64_t>> last_cycles_;  // their count and time

  std::deque<Pause> pauses_;       // those that have ended, in order
  std::optional<Pause> open_;      // the one that has not
  std::deque<Pause> with_unseen_;  // times in which there were more
  RuntimeReport counts_;
};

}  // namespace sampler::unwind::hotspot
