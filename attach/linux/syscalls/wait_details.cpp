#include "attach/linux/syscalls/wait_details.h"

#include <fmt/core.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "attach/linux/process/descriptor_names.h"
#include "attach/linux/syscalls/system_calls.h"

namespace sampler::attach {
namespace {

// The start of glibc's pthread_mutex_t, which its ABI fixes.
struct GlibcMutex {
  std::uint32_t lock;
  std::uint32_t recursions;
  std::int32_t owner;
  std::uint32_t users;
  std::uint32_t kind;
  std::uint32_t spins;
};

// The target knows its threads by their ids inside its own pid namespace.
std::optional<ThreadId> thread_known_as(const LinuxProcess& process, std::int64_t inner_id) {
  const auto has_inner_id = [&](std::int64_t id) {
    return process.inner_id(static_cast<ThreadId>(id)) == inner_id;
  };
  if (inner_id <= 0) return std::nullopt;
  if (has_inner_id(inner_id)) return static_cast<ThreadId>(inner_id);
  const std::string status = read_text(process.task_folder(), process.live_path("status"));
  if (field_of(status, "NSpid").find('\t') == std::string_view::npos) return std::nullopt;
  for (const ThreadId id : process.list_threads()) {
    if (has_inner_id(id)) return id;
  }
  return std::nullopt;
}

void describe_futex(const LinuxProcess& process, const BlockedCall& call, Wait& wait) {
  constexpr std::uint32_t locked_with_waiters = 2;
  constexpr std::uint32_t known_kinds = 0x3f3;
  constexpr std::uint32_t owner_in_lock_kinds = 0x30;  // robust, priority-inheriting
  const std::uint64_t address = call.arguments[0];
  const auto expected = static_cast<std::uint32_t>(call.arguments[2]);
  const int operation = static_cast<int>(call.arguments[1]);
  wait.address = address;
  wait.object = "futex";

  // Any word can be a futex, so the rest of a mutex must look right too before a holder is named.
  const auto mutex = process.read_value<GlibcMutex>(address);
  if (mutex && mutex->users > 0 && (mutex->kind & ~known_kinds) == 0) {
    const bool contended = (mutex->kind & owner_in_lock_kinds) != 0
                               ? (mutex->lock & FUTEX_TID_MASK) == static_cast<std::uint32_t>(mutex->owner)
                               : mutex->lock == locked_with_waiters && expected == locked_with_waiters;
    wait.holder_thread = contended ? thread_known_as(process, mutex->owner) : std::nullopt;
    if (wait.holder_thread) wait.object = "mutex";
  }
  // pthread_join waits on a word that holds the other thread's id, and that the kernel clears. So it is not
  // private.
  if (!wait.holder_thread && operation == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME) &&
      expected > locked_with_waiters) {
    wait.holder_thread = thread_known_as(process, expected);
    if (wait.holder_thread)
      wait = {wait.call, "the end of a thread", std::nullopt, wait.holder_thread, std::nullopt};
  }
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
  const CallTraits& traits = call_traits(call.number);
  WaitInfo wait_info = {state, traits.name};
  if (traits.has(CallTraits::takes_fd))
    wait_info.descriptor = read_descriptor(process, static_cast<int>(call.arguments[0]));
  if (may_read_kernel_stacks())
    wait_info.kernel_frames =
        parse_kernel_stack(read_text(process.task_folder(), std::to_string(thread) + "/stack"));
  return wait_info;
}

std::optional<Wait> describe_wait(const LinuxProcess& process, const BlockedCall& call) {
  if (call.number < 0) return std::nullopt;
  const CallTraits& traits = call_traits(call.number);
  Wait wait;
  wait.call =
      traits.name == unlisted_call ? fmt::format("{} {}", traits.name, call.number) : std::string(traits.name);
  const int fd = static_cast<int>(call.arguments[0]);
  if (traits.has(CallTraits::takes_fd))
    wait.object = fmt::format("fd {}: {}", fd, describe_descriptor(process, fd));
  if (call.number == SYS_futex) describe_futex(process, call, wait);
  if (call.number == SYS_flock || call.number == SYS_fcntl) wait.holder_process = file_lock_holder(process, fd);
  return wait;
}

}  // namespace sampler::attach
