#include "attach/linux/syscalls/transfers.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <climits>

#include "attach/linux/kernel/page_size.h"
#include "attach/linux/syscalls/descriptor.h"

namespace sampler::attach {
namespace {

struct Transfer {
  bool is_read = false;
  std::uint64_t asked = 0;
  std::uint64_t moved = 0;
  std::uint64_t flags = 0;  // a socket call's
};

std::uint64_t vector_size(const Process& process, std::uint64_t address, std::uint64_t count) {
  std::array<iovec, IOV_MAX> parts;
  const std::span room(reinterpret_cast<std::uint8_t*>(parts.data()),
                       std::min(count, parts.size()) * sizeof(iovec));
  std::uint64_t size = 0;
  for (const iovec& part : std::span(parts).first(process.read_memory(address, room) / sizeof(iovec)))
    size += part.iov_len;
  return size;
}

std::uint64_t size_of_message(const Process& process, const msghdr& message) {
  return vector_size(process, reinterpret_cast<std::uint64_t>(message.msg_iov), message.msg_iovlen);
}

// sendmmsg and recvmmsg can end between messages, or inside the last one.
Transfer transfer_of_messages(const Process& process, const StoppedCall& call) {
  const bool is_read = call.number == SYS_recvmmsg;
  const auto count = static_cast<std::uint64_t>(call.result);
  const std::uint64_t asked = std::min<std::uint64_t>(static_cast<unsigned>(call.arguments[2]), IOV_MAX);
  const std::uint64_t flags = call.arguments[3];
  if (count < asked && (flags & MSG_WAITFORONE) == 0) return {is_read, asked, count, flags | MSG_WAITALL};
  const auto last =
      process.read_value<mmsghdr>(call.arguments[1] + (count - 1) * sizeof(mmsghdr)).value_or(mmsghdr());
  return {is_read, size_of_message(process, last.msg_hdr), last.msg_len, flags};
}

std::optional<Transfer> transfer_of(const Process& process, const StoppedCall& call) {
  const auto& arguments = call.arguments;
  const auto moved = static_cast<std::uint64_t>(call.result);
  const auto message_size = [&] {
    return size_of_message(process, process.read_value<msghdr>(arguments[1]).value_or(msghdr()));
  };
  switch (call.number) {
    case SYS_read:
    case SYS_pread64: return Transfer{true, arguments[2], moved};
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2: return Transfer{true, vector_size(process, arguments[1], arguments[2]), moved};
    case SYS_write:
    case SYS_pwrite64: return Transfer{false, arguments[2], moved};
    case SYS_writev:
    case SYS_pwritev:
    case SYS_pwritev2: return Transfer{false, vector_size(process, arguments[1], arguments[2]), moved};
    case SYS_recvfrom:
    case SYS_sendto: return Transfer{call.number == SYS_recvfrom, arguments[2], moved, arguments[3]};
    case SYS_recvmsg:
    case SYS_sendmsg: return Transfer{call.number == SYS_recvmsg, message_size(), moved, arguments[2]};
    case SYS_recvmmsg:
    case SYS_sendmmsg: return transfer_of_messages(process, call);
    default: return std::nullopt;
  }
}

TransferVerdict redo(std::uint64_t asked, bool is_random) {
  const std::uint64_t size = std::min(asked, largest_transfer);
  return {true, Duration(is_random ? size * 3 : size / 4)};
}

// Each case that is not cut has its reason in the kernel's source.
TransferVerdict judge_short(const Transfer& transfer, const Descriptor& descriptor) {
  using Kind = Descriptor::Kind;
  // Pipes, sockets and nearly all drivers look for a signal only where they would wait.
  const auto waits = [&] { return (transfer.flags & MSG_DONTWAIT) == 0 && !descriptor.is_nonblocking(); };
  const bool wants_all = !transfer.is_read || (transfer.flags & MSG_WAITALL) != 0;
  switch (descriptor.kind()) {
    // Only a fatal signal breaks into the page cache's loops.
    case Kind::local_file:
    case Kind::event_queue: return {};
    case Kind::other_file: return {wants_all};
    case Kind::pipe: return {wants_all && waits()};
    case Kind::socket: return {waits() && (wants_all || transfer.moved < descriptor.least_read())};
    // A write to a terminal looks for a signal after each 2 KB, whether it would wait or not.
    case Kind::terminal:
      if (wants_all) return {waits() || !descriptor.is_known_to_be_full()};
      return {waits() && transfer.moved < descriptor.least_read()};
    // These look after each page.
    case Kind::zeros:
    case Kind::random: return redo(transfer.asked, descriptor.kind() == Kind::random);
    case Kind::device: return {waits()};
    case Kind::unknown: break;
  }
  return {(wants_all || transfer.moved % page_size == 0) && waits()};
}

// sendfile, splice and copy_file_range look for a signal between pipe buffers, whether they would wait or not.
std::optional<TransferVerdict> judge_splice(const LinuxProcess& process, ThreadId thread, const StoppedCall& call) {
  const bool is_sendfile = call.number == SYS_sendfile;
  if (!is_sendfile && call.number != SYS_splice && call.number != SYS_copy_file_range) return std::nullopt;
  const auto argument = [&](int of_sendfile, int other) {
    return call.arguments[is_sendfile ? of_sendfile : other];
  };
  if (static_cast<std::uint64_t>(call.result) >= std::min(argument(3, 4), largest_transfer))
    return TransferVerdict();

  const Descriptor from(process, thread, argument(1, 0));
  const Descriptor to(process, thread, argument(0, 2));
  // Into a pipe goes one read of what fits.
  if (to.kind() == Descriptor::Kind::pipe) {
    if (from.kind() == Descriptor::Kind::pipe) return TransferVerdict();
    return TransferVerdict{judge_short({true, 0, static_cast<std::uint64_t>(call.result)}, from).may_be_short};
  }
  const std::uint64_t offset = argument(2, 1);
  const bool has_ended =
      from.is_file() ? (offset != 0 ? process.read_value<std::uint64_t>(offset) : from.info("pos")) >= from.size()
                     : from.is_known_to_be_empty();
  return TransferVerdict{!has_ended && !(to.is_nonblocking() && to.is_known_to_be_full())};
}

// For pipe buffers or completions.
bool waits_for_several(const LinuxProcess& process, ThreadId thread, const BlockedCall& call) {
  const auto argument = [&](std::size_t index) { return static_cast<std::uint32_t>(call.arguments[index]); };
  switch (call.number) {
    case SYS_sendfile: return true;
    case SYS_splice: return Descriptor(process, thread, argument(2)).kind() != Descriptor::Kind::pipe;
    case SYS_io_getevents:
    case SYS_io_pgetevents: return argument(1) > 1;
    case SYS_io_uring_enter: return argument(2) > (argument(1) > 0 ? 0U : 1U);
    default: return false;
  }
}

}  // namespace

std::optional<TransferVerdict> judge_transfer(const LinuxProcess& process, ThreadId thread,
                                              const StoppedCall& call) {
  const auto is_whole = [](std::uint64_t moved, std::uint64_t asked) {
    return moved >= std::min(asked, largest_transfer);
  };
  if (call.number == SYS_getrandom) {
    const bool got_all = is_whole(static_cast<std::uint64_t>(call.result), call.arguments[1]);
    return got_all ? TransferVerdict() : redo(call.arguments[1], true);
  }
  // Without its first argument, nothing is known of the descriptor.
  StoppedCall known = call;
  if (!can_repeat_calls()) known.arguments[0] = UINT32_MAX;
  const auto transfer = transfer_of(process, known);
  if (!transfer) return judge_splice(process, thread, known);
  if (is_whole(transfer->moved, transfer->asked)) return TransferVerdict();
  return judge_short(*transfer, Descriptor(process, thread, known.arguments[0]));
}

bool is_fragile_transfer(const LinuxProcess& process, ThreadId thread, const BlockedCall& call) {
  const StoppedCall begun = {call.number, call.arguments, 1};
  const auto transfer = transfer_of(process, begun);
  if (!transfer) return waits_for_several(process, thread, call);
  if (transfer->asked <= 1) return false;
  const Descriptor descriptor(process, thread, call.arguments[0]);
  // A pipe takes so small a write whole, and a socket nearly always does.
  const bool is_small_write = call.number != SYS_sendmmsg && !transfer->is_read && transfer->asked <= PIPE_BUF;
  if (is_small_write &&
      (descriptor.kind() == Descriptor::Kind::pipe || descriptor.kind() == Descriptor::Kind::socket))
    return false;
  const TransferVerdict verdict = descriptor.is_file() ? TransferVerdict() : judge_short(*transfer, descriptor);
  return verdict.may_be_short && !verdict.redo_cost;
}

}  // namespace sampler::attach
