#include "attach/linux/ptrace/broken_call.h"

#include <linux/futex.h>
#include <linux/io_uring.h>
#include <linux/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

#include "attach/linux/ptrace/short_writes.h"
#include "attach/linux/syscalls/descriptor.h"
#include "attach/linux/syscalls/system_calls.h"
#include "attach/linux/syscalls/transfers.h"
#include "attach/linux/syscalls/whole_calls.h"

namespace sampler::attach {
namespace {

// An interrupted wait for completions gives no error if anything was submitted or has completed.
bool has_its_completions(const LinuxProcess& process, ThreadId thread, const StoppedCall& call) {
  const auto wanted = static_cast<std::uint32_t>(call.arguments[2]);
  if ((call.arguments[3] & IORING_ENTER_GETEVENTS) == 0 || wanted == 0) return true;
  if (static_cast<std::uint32_t>(call.arguments[1]) == 0 && wanted == 1) return true;
  const Descriptor ring(process, thread, call.arguments[0]);
  const auto head = can_repeat_calls() ? ring.info("CqHead") : std::nullopt;
  return head && static_cast<std::uint32_t>(ring.info("CqTail").value_or(*head) - *head) >= wanted;
}

// For a call that is no transfer, and returned neither EINTR nor a request to start again.
bool is_own_result(const LinuxProcess& process, ThreadId thread, const StoppedCall& call) {
  switch (call.number) {
    // These two answer a signal with EAGAIN.
    case SYS_bpf: return call.result != -EAGAIN;
    case SYS_futex:
      return call.result != -EAGAIN ||
             (static_cast<int>(call.arguments[1]) & FUTEX_CMD_MASK) != FUTEX_WAIT_REQUEUE_PI;
    default: break;
  }
  if (call.result < 0 || is_whole_or_nothing(call.number)) return true;
  switch (call.number) {
    case SYS_io_getevents:
    case SYS_io_pgetevents: return call.result == 0 || call.result >= static_cast<std::int64_t>(call.arguments[1]);
    case SYS_io_submit: return call.result >= static_cast<std::int64_t>(call.arguments[1]);
    case SYS_io_uring_enter: return has_its_completions(process, thread, call);
    // 0 is a driver's word that all was done, but sound drivers give their count of frames elsewhere.
    case SYS_ioctl: return call.result == 0 && _IOC_TYPE(call.arguments[1]) != 'A';
    // The end of a file, or a transfer of nothing.
    default: return call.result == 0 && call_traits(call.number).has(CallTraits::repeatable);
  }
}

// Older kernels free all that an interrupted `fallocate` on tmpfs has allocated, at about 1 us for each page. Twice
// that is allowed for.
Duration work_undone(const StoppedCall& call) {
  constexpr std::uint64_t largest = std::uint64_t{1} << 40;
  return Duration(call.number == SYS_fallocate ? std::min(call.arguments[3], largest) / 2 : 0);
}

}  // namespace

BrokenCall repair_broken_call(const LinuxProcess& process, const StoppedThread& thread, const StoppedCall& call,
                              const BetweenReads& serve_others) {
  using Outcome = BrokenCall::Outcome;
  // What job control does to a call is the target's own affair.
  if (call.number < 0 || thread.is_job_stopped() || asks_for_restart(call.result)) return {};

  if (call.result == -EINTR) {
    if (!can_repeat_calls() || !call_traits(call.number).has(CallTraits::repeatable)) return {Outcome::shortened};
    set_call_result(thread.id(), restart_unless_handled);
    return {Outcome::restarted, work_undone(call)};
  }
  const auto transfer = call.result > 0 ? judge_transfer(process, thread.id(), call) : std::nullopt;
  // A call that a sandbox has trapped was never made, and has its own number for a result and SIGSYS on its way.
  const bool can_be_repaired =
      transfer && can_repeat_calls() && (call.result != call.number || !thread.has_signal());
  if (can_be_repaired && transfer->redo_cost) {
    set_call_result(thread.id(), restart_always);
    return {Outcome::restarted, *transfer->redo_cost};
  }
  const bool is_unharmed = transfer ? !transfer->may_be_short : is_own_result(process, thread.id(), call);
  if (is_unharmed) return {};
  const bool is_finished = can_be_repaired && finish_short_write(process, thread, call, serve_others);
  return {is_finished ? Outcome::finished : Outcome::shortened};
}

}  // namespace sampler::attach
