#pragma once

#include <optional>

#include "attach/base/clock.h"
#include "attach/linux/kernel/cpu.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/linux_process.h"

// System calls that move data. Inside the kernel a stop looks like a signal, and many of them then return what they
// have moved so far. Nothing here allocates.
namespace sampler::attach {

// The kernel moves no more in one call.
constexpr std::uint64_t largest_transfer = 0x7ffff000;

struct TransferVerdict {
  bool may_be_short = false;
  // Set if it consumes nothing, and so can be done again from its start: how long the whole of it may take.
  std::optional<Duration> redo_cost;
};

// Whether a call that returned a positive count would have moved more but for the stop. None if it is no transfer.
std::optional<TransferVerdict> judge_transfer(const LinuxProcess& process, ThreadId thread,
                                              const StoppedCall& call);

// Whether a stop could cut short a transfer like the one in which the thread is blocked.
bool is_fragile_transfer(const LinuxProcess& process, ThreadId thread, const BlockedCall& call);

}  // namespace sampler::attach
