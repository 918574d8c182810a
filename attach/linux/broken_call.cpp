#include "attach/linux/broken_call.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "attach/linux/page_size.h"
#include "attach/linux/proc_formats.h"
#include "attach/linux/system_calls.h"

namespace sampler::attach {
namespace {

// The kernel's own results, which make it repeat a call on the way back to the program.
constexpr std::int64_t restart_always = -513;          // ERESTARTNOINTR
constexpr std::int64_t restart_unless_handled = -514;  // ERESTARTNOHAND: EINTR only if a signal handler runs

constexpr std::uint64_t largest_transfer = 0x7ffff000;

template <typename Value>
std::span<std::uint8_t> bytes_of(Value* first, std::size_t count) {
  return {reinterpret_cast<std::uint8_t*>(first), count * sizeof(Value)};
}

std::uint64_t vector_size(ThreadId thread, std::uint64_t address, std::uint64_t count) {
  std::array<iovec, IOV_MAX> parts;
  if (count > parts.size()) return 0;
  const std::size_t read = read_thread_memory(thread, address, bytes_of(parts.data(), count)) / sizeof(iovec);
  std::uint64_t size = 0;
  for (std::size_t index = 0; index < read; ++index) size += parts[index].iov_len;
  return size;
}

std::uint64_t message_size(ThreadId thread, std::uint64_t address) {
  msghdr message = {};
  if (read_thread_memory(thread, address, bytes_of(&message, 1)) != sizeof message) return 0;
  return vector_size(thread, reinterpret_cast<std::uint64_t>(message.msg_iov), message.msg_iovlen);
}

// How much a call that blocks until it has moved everything was asked to move; 0 for any other call.
std::uint64_t promised_size(ThreadId thread, const StoppedCall& call) {
  const auto blocks = [](std::uint64_t flags) { return (flags & MSG_DONTWAIT) == 0; };
  const auto fills = [&](std::uint64_t flags) { return blocks(flags) && (flags & MSG_WAITALL) != 0; };
  switch (call.number) {
    case SYS_write: return call.arguments[2];
    case SYS_writev:
    case SYS_pwritev2: return vector_size(thread, call.arguments[1], call.arguments[2]);
    case SYS_sendto: return blocks(call.arguments[3]) ? call.arguments[2] : 0;
    case SYS_sendmsg: return blocks(call.arguments[2]) ? message_size(thread, call.arguments[1]) : 0;
    case SYS_recvfrom: return fills(call.arguments[3]) ? call.arguments[2] : 0;
    case SYS_recvmsg: return fills(call.arguments[2]) ? message_size(thread, call.arguments[1]) : 0;
    default: return 0;
  }
}

// Reads of /dev/zero and of random bytes look for a pending stop after each page, and return what they have.
// They consume nothing, so they can be done again from the start. Returns how long the whole read may take.
std::optional<Duration> redo_cost(ThreadId thread, const StoppedCall& call) {
  const auto of_zeros = [](std::uint64_t size) { return Duration(size / 4); };
  const auto of_random = [](std::uint64_t size) { return Duration(size * 3); };
  const bool is_read = call.number == SYS_read || call.number == SYS_pread64;
  const std::uint64_t size =
      std::min<std::uint64_t>(is_read ? call.arguments[2] : call.arguments[1], largest_transfer);
  const auto moved = static_cast<std::uint64_t>(call.result);
  if ((!is_read && call.number != SYS_getrandom) || moved >= size || moved % page_size != 0) return std::nullopt;
  if (!is_read) return of_random(size);

  std::array<char, 64> path;
  std::snprintf(path.data(), path.size(), "/proc/%d/fd/%d", thread, static_cast<int>(call.arguments[0]));
  struct statx file = {};
  enum Device { memory_major = 1, zero = 5, random = 8, urandom = 9 };
  if (::statx(AT_FDCWD, path.data(), AT_STATX_DONT_SYNC, STATX_TYPE, &file) != 0 || !S_ISCHR(file.stx_mode) ||
      file.stx_rdev_major != memory_major) {
    return std::nullopt;
  }
  if (file.stx_rdev_minor == zero) return of_zeros(size);
  return file.stx_rdev_minor == random || file.stx_rdev_minor == urandom ? std::optional(of_random(size))
                                                                         : std::nullopt;
}

}  // namespace

BrokenCall mend_broken_call(const HeldThread& thread, const StoppedCall& call) {
  using Outcome = BrokenCall::Outcome;
  // What job control does to a call is the target's own affair.
  if (call.number < 0 || thread.is_job_stopped()) return {};

  if (call.result == -EINTR) {
    if (!can_repeat_calls() || !call_traits(call.number).has(CallTraits::repeatable)) return {Outcome::failed};
    set_call_result(thread.id(), restart_unless_handled);
    return {Outcome::restarted};
  }
  if (call.result <= 0) return {};
  if (const auto cost = can_repeat_calls() ? redo_cost(thread.id(), call) : std::nullopt) {
    set_call_result(thread.id(), restart_always);
    return {Outcome::restarted, -1, *cost};
  }
  if (static_cast<std::uint64_t>(call.result) >= std::min(promised_size(thread.id(), call), largest_transfer))
    return {};
  return {Outcome::short_transfer, can_repeat_calls() ? static_cast<int>(call.arguments[0]) : -1};
}

bool was_cut_short(const LinuxProcess& process, const BrokenCall& call) {
  if (call.outcome != BrokenCall::Outcome::short_transfer) return call.outcome == BrokenCall::Outcome::failed;
  if (call.fd < 0) return true;
  const std::string fd = std::to_string(call.fd);
  const std::string info = read_text(process.task_folder(), process.live_path("fdinfo/" + fd));
  const auto flags = parse_number<unsigned>(field_of(info, "flags"), 8);
  if (!flags || (*flags & O_NONBLOCK) != 0) return false;
  // Only a fatal signal breaks into a write to disk; that one was short because the disk is full.
  struct statx file = {};
  const std::string path = process.live_path("fd/" + fd);
  return ::statx(process.task_folder(), path.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE, &file) == 0 &&
         !S_ISREG(file.stx_mode) && !S_ISBLK(file.stx_mode);
}

}  // namespace sampler::attach
