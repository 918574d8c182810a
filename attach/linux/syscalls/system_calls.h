#pragma once

#include <cstdint>
#include <string_view>

#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

// What sampling needs to know of a system call that can block.
struct CallTraits {
  enum Flag : std::uint8_t {
    waits = 1U << 0,       // made in order to wait, often for a timer
    repeatable = 1U << 1,  // EINTR from it means that nothing was done
    resumes = 1U << 2,     // after a stop the kernel goes on with the time that was left, if there is a limit
    takes_fd = 1U << 3,    // its first argument is a descriptor
  };

  std::string_view name;  // static text
  unsigned flags = 0;

  bool has(Flag flag) const { return (flags & flag) != 0; }
};

constexpr std::string_view unlisted_call = "system call";

// A call that is not listed has no flags. A negative number is no call, and has no name.
const CallTraits& call_traits(long number);

// True if a blocked thread can be stopped with no effect on the result of its call or on its timeout.
bool survives_stop(ThreadState state, const BlockedCall& call);

// Whether the kernel goes on with `restart_syscall` after a stop in this wait.
bool resumes_through_restart_call(const BlockedCall& call);

// For a thread whose call is hidden from us: whether the kernel function that it sleeps in shows a wait that
// survives a stop.
bool sleeps_in_resumable_wait(const LinuxProcess& process, ThreadId thread);

}  // namespace sampler::attach
