#include "attach/linux/broken_call.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "attach/linux/proc_formats.h"
#include "attach/linux/system_calls.h"

namespace sampler::attach {
namespace {

// The kernel's own results, which make it repeat a call on the way back to the program.
constexpr std::int64_t restart_always = -513;          // ERESTARTNOINTR
constexpr std::int64_t restart_unless_handled = -514;  // ERESTARTNOHAND: EINTR only if a signal handler runs

constexpr std::uint64_t page_size = 4096;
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
std::uint64_t promised_size(ThreadId thread, const user_regs_struct& call) {
  const auto blocks = [](std::uint64_t flags) { return (flags & MSG_DONTWAIT) == 0; };
  const auto fills = [&](std::uint64_t flags) { return blocks(flags) && (flags & MSG_WAITALL) != 0; };
  switch (call.orig_rax) {
    case SYS_write: return call.rdx;
    case SYS_writev:
    case SYS_pwritev2: return vector_size(thread, call.rsi, call.rdx);
    case SYS_sendto: return blocks(call.r10) ? call.rdx : 0;
    case SYS_sendmsg: return blocks(call.rdx) ? message_size(thread, call.rsi) : 0;
    case SYS_recvfrom: return fills(call.r10) ? call.rdx : 0;
    case SYS_recvmsg: return fills(call.rdx) ? message_size(thread, call.rsi) : 0;
    default: return 0;
  }
}

// Reads of /dev/zero and of random bytes look for a pending stop after each page, and return what they have.
// They consume nothing, so they can be done again from the start. Returns how long the whole read may take.
std::optional<Duration> redo_cost(ThreadId thread, const user_regs_struct& call) {
  const auto of_zeros = [](std::uint64_t size) { return Duration(size / 4); };
  const auto of_random = [](std::uint64_t size) { return Duration(size * 3); };
  const bool is_read = call.orig_rax == SYS_read || call.orig_rax == SYS_pread64;
  const std::uint64_t size = std::min<std::uint64_t>(is_read ? call.rdx : call.rsi, largest_transfer);
  if ((!is_read && call.orig_rax != SYS_getrandom) || call.rax >= size || call.rax % page_size != 0)
    return std::nullopt;
  if (!is_read) return of_random(size);

  std::array<char, 64> path;
  std::snprintf(path.data(), path.size(), "/proc/%d/fd/%d", thread, static_cast<int>(call.rdi));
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

BrokenCall mend_broken_call(const HeldThread& thread, const user_regs_struct& registers) {
  using Outcome = BrokenCall::Outcome;
  const auto number = static_cast<long>(registers.orig_rax);
  const auto result = static_cast<std::int64_t>(registers.rax);
  // What job control does to a call is the target's own affair.
  if (number < 0 || thread.is_job_stopped()) return {};

  if (result == -EINTR) {
    if (!call_traits(number).has(CallTraits::repeatable)) return {Outcome::failed};
    thread.set_call_result(restart_unless_handled);
    return {Outcome::restarted};
  }
  if (result <= 0) return {};
  if (const auto cost = redo_cost(thread.id(), registers)) {
    thread.set_call_result(restart_always);
    return {Outcome::restarted, -1, *cost};
  }
  const bool is_short = registers.rax < std::min(promised_size(thread.id(), registers), largest_transfer);
  return is_short ? BrokenCall{Outcome::short_transfer, static_cast<int>(registers.rdi)} : BrokenCall{};
}

bool was_cut_short(const LinuxProcess& process, const BrokenCall& call) {
  if (call.outcome != BrokenCall::Outcome::short_transfer) return call.outcome == BrokenCall::Outcome::failed;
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
