#pragma once

#include <cstdint>

#include "attach/clock.h"
#include "attach/linux/cpu.h"
#include "attach/linux/held_thread.h"
#include "attach/linux/linux_process.h"

namespace sampler::attach {

// What a stop did to the system call that the thread was in.
struct BrokenCall {
  enum class Outcome : std::uint8_t {
    unharmed,
    restarted,       // the kernel repeats it, and the target sees nothing
    short_transfer,  // it moved less than was asked; `was_cut_short` says whether the stop is to blame
    failed,          // it returns EINTR, and is not safe to repeat
  };

  Outcome outcome = Outcome::unharmed;
  int fd = -1;        // of a short transfer; negative if it is not known
  Duration wasted{};  // at most this much work is done again
};

// Undoes the effect of the stop where that is possible. Call it first: if this program is killed before, the
// target sees one EINTR.
BrokenCall mend_broken_call(const HeldThread& thread, const StoppedCall& call);

// Looks at the descriptor, so call it once the thread runs again.
bool was_cut_short(const LinuxProcess& process, const BrokenCall& call);

}  // namespace sampler::attach
