#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "unwind/frame_stepper.h"
#include "unwind/rule_cache.h"

namespace sampler::unwind {

// The instructions of one generated function, and the rules that have been worked out for them.
class CodeCopy : public symbols::AddressRange {
 public:
  static constexpr std::uint64_t largest = 4U << 20;

  using RuleAt = std::function<std::optional<symbols::FrameRule>(std::uint64_t offset)>;

  // Empty unless all of it could be read.
  CodeCopy(const attach::Process& process, symbols::AddressRange range);
  CodeCopy(std::uint64_t address, attach::Bytes bytes);

  attach::Bytes bytes() const { return bytes_; }

  // For the frame at `cursor`, which must be in this code. `rule_at` need not know of epilogues.
  const Place& place_of(const Cursor& cursor, const RuleAt& rule_at);

 private:
  std::vector<std::uint8_t> bytes_;
  std::unordered_map<std::uint64_t, Place> places_;
};

// Appends `frame` if the cursor can be at `place`, and moves on to its caller.
FrameStepper::Step step_over(const Frame& frame, const Place& place, Cursor& cursor, Frames& frames);

// The same for a thread that was interrupted in a stub. None if the code there does not behave like one.
std::optional<FrameStepper::Step> step_over_stub(const attach::Process& process, const Frame& frame, Cursor& cursor,
                                                 Frames& frames);

}  // namespace sampler::unwind
