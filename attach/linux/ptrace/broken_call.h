#pragma once

#include <cstdint>

#include "attach/base/clock.h"
#include "attach/linux/kernel/cpu.h"
#include "attach/linux/process/linux_process.h"
#include "attach/linux/ptrace/stopped_thread.h"

namespace sampler::attach {

// What a stop did to the system call that the thread was in.
struct BrokenCall {
  enum class Outcome : std::uint8_t {
    unharmed,
    restarted,  // the kernel repeats it, and the target sees nothing
    finished,   // we did the rest of its work, and the target sees nothing
    shortened,  // nothing shows that it would have returned so without the stop
  };

  Outcome outcome = Outcome::unharmed;
  Duration wasted{};  // at most this much work is done again
};

// Undoes the effect of the stop where that is possible. Call it first: if this program is killed before, the
// target sees one EINTR. Where that takes long, it calls `serve_others` for threads that stop meanwhile.
BrokenCall repair_broken_call(const LinuxProcess& process, const StoppedThread& thread, const StoppedCall& call,
                              const BetweenReads& serve_others);

}  // namespace sampler::attach
