#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "attach/base/clock.h"
#include "attach/target/memory_map.h"

namespace sampler::attach {

// Follows the readings of one process's map, and says which code a sample taken since the last one can be in.
class CodeHistory {
 public:
  // The code for samples taken between the two readings, or just before the first. Where files take turns at an
  // address faster than it is read, two readings that agree prove nothing, and that address is left out.
  // The same goes for any where they have taken turns lately, if this reading `is_late` by enough to have missed a
  // turn of the length seen there, and for any where `news` of events tells of another file between the readings.
  MemoryMap advance(const MemoryMap& before, const MemoryMap& after, bool is_late = false, Time now = {},
                    std::span<const Region> news = {});

  // For a reading that showed no change, and raised no doubt.
  void advance(Time now) {
    ++reading_;
    last_time_ = now;
  }

  // Whether a file's code went away between the last two readings.
  bool has_lost_code() const { return has_lost_code_; }
  bool has_doubts() const { return doubt_until_ >= reading_; }

 private:
  struct MappingHistory {
    std::uint64_t end = 0;
    std::uint64_t inode = 0;
    std::uint64_t taken_over_at = 0;  // the reading; 0 if no other file was here before
    std::uint64_t doubtful_until = 0;
    Time first_seen;
    Time last_seen;
    Duration shortest_turn = Duration::max();  // for which an earlier file was seen here
  };

  void note_mapping(const Region& region, Time now);
  void note_missed_turn(const Region& region);

  std::map<std::uint64_t, MappingHistory> mappings_;  // by start
  std::uint64_t reading_ = 0;
  Time last_time_;
  std::uint64_t doubt_until_ = 0;
  bool has_lost_code_ = false;
};

}  // namespace sampler::attach
