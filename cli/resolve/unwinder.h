#pragma once

#include <optional>

#include "attach/raw_sample.h"
#include "cli/resolve/sample.h"
#include "cli/resolve/wait_names.h"
#include "unwind/runtimes/runtime_set.h"
#include "unwind/unwind.h"

namespace sampler::cli {

// A sample whose stack is unwound, but of which its runtimes may yet have more to say.
struct UnwoundSample {
  static constexpr std::uint64_t other_stack = UINT64_MAX;

  attach::RawSample raw;  // without the bytes of its stack
  Stack stack;
  std::string waits_on;
  std::optional<std::uint64_t> needed;        // of a copy that the engine made itself: bytes, or `other_stack`
  std::optional<std::uint64_t> truncated_at;  // of a copy that was too short, if the next one can be longer
};

// Does all with a sample that needs its process: unwinds it, and tells the engine what the walk has taught.
class Unwinder {
 public:
  Unwinder(unwind::RuntimeContext context, std::span<const unwind::Detector> detectors, unwind::RuleCache& rules)
      : runtimes_(std::move(context), detectors), rules_(rules) {}

  unwind::RuntimeSet& runtimes() { return runtimes_; }
  const symbols::AddressSpace& space() const { return space_; }

  // Opens the modules of `code` and detects their runtimes. False if it is the same as before.
  bool follow(const std::shared_ptr<const attach::MemoryMap>& code);

  // What a runtime has cached holds only for snapshots from before this call.
  void catch_up(attach::Time now);
  attach::Time caught_up() const { return caught_up_; }

  unwind::Walk walk(const attach::Snapshot& snapshot) { return walk(snapshot, frames_); }
  unwind::Walk walk(const attach::Snapshot& snapshot, unwind::Frames& frames);
  UnwoundSample unwind(attach::RawSample raw, WaitNames& waits);

 private:
  std::shared_ptr<const attach::MemoryMap> code_;
  symbols::AddressSpace space_;
  unwind::RuntimeSet runtimes_;
  attach::Time caught_up_;
  unwind::RuleCache& rules_;
  unwind::Frames frames_;
};

}  // namespace sampler::cli
