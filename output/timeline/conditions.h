#pragma once

#include <memory>
#include <string>
#include <vector>

#include "output/profile/profile.h"

namespace sampler::output {

// A kind of trouble for which a flight recorder writes a profile.
struct Condition {
  enum class Kind : std::uint8_t { cpu, stall };

  Kind kind = Kind::cpu;
  Nanoseconds time = 0;  // over which the use of CPU is averaged, or for which a thread must stall
  double cores = 0;
  std::string text;
};

// Follows a recording part by part.
class ConditionWatch {
 public:
  virtual ~ConditionWatch() = default;

  // When the condition holds in `part`, which has a timeline and begins at `start`. These times count from the
  // start of the recording. The spans may overlap. Of the time in which threads could run, they did for the share
  // `on_core`.
  virtual std::vector<Span> holds_in(const Profile& part, Nanoseconds start, double on_core) = 0;
};

std::unique_ptr<ConditionWatch> watch_cpu(const Condition& condition);
// Each stall holds for at most `longest_hold`, or a thread that never comes back would hide those of all others.
std::unique_ptr<ConditionWatch> watch_stalls(const Condition& condition, Nanoseconds longest_hold);

}  // namespace sampler::output
