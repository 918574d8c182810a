#include "attach/linux/syscalls/wait_details.h"

#include <fmt/core.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "attach/linux/kernel/page_size.h"
#include "attach/linux/process/descriptor_names.h"
#include "attach/linux/syscalls/glibc_locks.h"
#include "attach/linux/syscalls/polled_socket.h"
#include "attach/linux/syscalls/system_calls.h"

namespace sampler::attach {
namespace {

// A timed wait that a stop broke into goes on as `restart_syscall`, with its arguments still in their registers.
long original_number(const BlockedCall& call) {
  if (call.number != SYS_restart_syscall || call.arguments[0] < page_size) return call.number;
  const std::uint64_t second = call.arguments[1];
#ifdef SYS_poll
  if (second >= 1 && second <= most_polled) return SYS_poll;
#endif
  const bool is_private_wait = (second & ~std::uint64_t{FUTEX_CLOCK_REALTIME}) == FUTEX_WAIT_BITSET_PRIVATE;
  return is_private_wait || second == FUTEX_WAIT_PRIVATE ? SYS_futex : call.number;
}

// /proc/locks shows each lock, and then with "->" those who wait for it:
//   1: FLOCK  ADVISORY  WRITE 4211 fe:01:131090 0 EOF
//   1: -> FLOCK  ADVISORY  WRITE 4217 fe:01:131090 0 EOF
std::optional<ProcessId> file_lock_holder(const LinuxProcess& process, int fd) {
  const std::string info = read_text(process.task_folder(), process.live_path(fmt::format("fdinfo/{}", fd)));
  const std::string inode = fmt::format(":{}", field_of(info, "ino"));
  const std::string locks = read_text("/proc/locks");
  std::optional<ProcessId> holder;
  for (std::string_view rest = locks; !rest.empty();) {
    std::string_view line = take_line(rest);
    take_word(line);
    const bool is_waiter = take_word(line) == "->";
    for (int skipped = 0; skipped < (is_waiter ? 3 : 2); ++skipped) take_word(line);
    const auto owner = parse_number<ProcessId>(take_word(line));
    if (!is_waiter) holder = owner > 0 ? owner : std::nullopt;
    if (is_waiter && owner == process.id() && (inode == ":" || take_word(line).ends_with(inode))) return holder;
  }
  return std::nullopt;
}

}  // namespace

WaitInfo read_wait_info(const LinuxProcess& process, ThreadId thread, ThreadState state, const BlockedCall& call) {
  const long number = original_number(call);
  const CallTraits& traits = call_traits(number);
  WaitInfo wait_info = {state, traits.name};
  if (traits.has(CallTraits::takes_fd))
    wait_info.descriptor = read_descriptor(process, static_cast<int>(call.arguments[0]));
  if (auto socket = polled_socket(process, number, call.arguments)) wait_info.descriptor = std::move(socket->link);
  if (may_read_kernel_stacks())
    wait_info.kernel_frames =
        parse_kernel_stack(read_text(process.task_folder(), std::to_string(thread) + "/stack"));
  return wait_info;
}

std::optional<Wait> describe_wait(const LinuxProcess& process, const BlockedCall& call) {
  if (call.number < 0) return std::nullopt;
  const long number = original_number(call);
  const CallTraits& traits = call_traits(number);
  Wait wait;
  wait.call =
      traits.name == unlisted_call ? fmt::format("{} {}", traits.name, call.number) : std::string(traits.name);
  const auto socket = polled_socket(process, number, call.arguments);
  const int fd = socket ? socket->fd : static_cast<int>(call.arguments[0]);
  if (socket || traits.has(CallTraits::takes_fd)) {
    const std::string link = read_descriptor(process, fd);
    wait.object = fmt::format("fd {}: {}", fd, link.empty() ? "closed" : link);
  }
  if (number == SYS_futex) describe_futex(process, call, wait);
  if (number == SYS_flock || number == SYS_fcntl) wait.holder_process = file_lock_holder(process, fd);
  wait.is_for_lock |= wait.holder_process.has_value();
  return wait;
}

}  // namespace sampler::attach
