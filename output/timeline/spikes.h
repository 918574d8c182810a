#pragma once

#include <array>
#include <string>
#include <vector>

#include "output/profile/profile.h"

namespace sampler::output {

// A stretch of time in which a thread did something that it does not usually do.
struct Spike : Span {
  enum class Kind : std::uint8_t {
    burst,   // it used far more CPU time
    change,  // it was as busy as ever, with something else
    gc,      // a collector ran
    stall,   // it stayed in one wait
    queued,  // it waited for a core
  };

  Kind kind = Kind::burst;
  std::vector<Index> threads;        // of `Threads`, the one that was most affected first; never empty
  std::string name;                  // the outermost function that sets it apart
  std::string wait;                  // of a stall, the frame that says what it waited in; may be empty
  std::vector<std::string> stack;    // the heaviest through `name`, root first; may be empty
  std::string caller;                // if `name` is library code, the program's function above it; may be empty
  std::vector<std::string> callees;  // the program's functions beneath `name` that have most of the time
  Nanoseconds excess = 0;            // its strength: the time beyond what is usual
};

constexpr std::string_view name_of(Spike::Kind kind) {
  return std::array{"burst", "change", "gc", "stall", "queued"}.at(static_cast<std::size_t>(kind));
}

// At most 100, the strongest first. None if the profile has no timeline.
std::vector<Spike> find_spikes(const Profile& profile);

std::vector<SpikeRecord> records_of(const Profile& profile, const std::vector<Spike>& spikes);

// When a garbage collector held up the program, in order, however briefly.
std::vector<Span> find_collections(const Profile& profile);

}  // namespace sampler::output
