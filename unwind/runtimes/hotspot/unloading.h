#pragma once

#include <deque>
#include <vector>

#include "unwind/runtimes/hotspot/counters.h"
#include "unwind/runtimes/no_code_freed_since.h"

namespace sampler::unwind::hotspot {

// Watches for the collections that can free classes and compiled methods, which those of the young generation
// cannot. With -XX:-UsePerfData every collection counts.
class Unloading {
 public:
  Unloading(const attach::Process& process, const Layout& layout)
      : process_(process), layout_(layout), all_(process, layout) {}

  // Reads the counters. Whatever was read before this call, and ran after the time that it returns, is what ran.
  attach::Time look();

  // The same for compiled methods, which until JDK 19 a sweeper frees too.
  attach::Time look_at_code();

  // What the last `look` returned.
  attach::Time quiet_since() const { return no_code_freed_.start(); }

  // The sweeper has no counter of its own.
  void note_freed_code() { no_code_freed_.interrupt(); }

 private:
  void find_counters();

  const attach::Process& process_;
  const Layout& layout_;
  Counters all_;
  std::vector<std::uint64_t> counters_;
  NoCodeFreedSince no_code_freed_;

  struct Safepoints {
    std::uint64_t count = 0;
    attach::Time first_seen = attach::Time::min();
  };
  std::uint64_t safepoint_counter_ = 0;
  std::deque<Safepoints> safepoints_{1};  // the counts since which the sweeper cannot have freed what ran
};

}  // namespace sampler::unwind::hotspot
