#pragma once

#include <map>

#include "cli/dump/dump.h"

namespace sampler::cli {

// Who waits for whom.
class Holders {
 public:
  explicit Holders(const Dump& dump);

  // Null if none is recorded, or it is not in the dump.
  const Waiter* awaited_by(const Waiter& waiter) const;

  // As the first look saw them, so they may be made of different moments.
  std::vector<Waiters> cycles() const;

 private:
  Waiters held_up_;  // all whose wait has a holder
  std::map<attach::ThreadId, const Waiter*> threads_;
  std::map<std::pair<attach::ProcessId, unwind::TaskId>, const Waiter*> tasks_;  // or the threads that run them
  std::map<attach::ProcessId, const Waiter*> only_threads_;
};

}  // namespace sampler::cli
