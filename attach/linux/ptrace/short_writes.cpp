#include "attach/linux/ptrace/short_writes.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <memory>

#include "attach/linux/syscalls/descriptor.h"
#include "attach/linux/syscalls/transfers.h"

namespace sampler::attach {
namespace {

// The bytes that a call was asked to write, in the target's memory.
class WrittenBytes {
 public:
  WrittenBytes(const Process& process, ThreadId thread, const StoppedCall& call)
      : process_(process), thread_(thread) {
    if (call.number == SYS_write) {
      parts_[0] = {call.arguments[1], call.arguments[2]};
    } else {
      const std::size_t size = std::min(call.arguments[2], parts_.size()) * sizeof(Part);
      if (process.read_memory(call.arguments[1], {reinterpret_cast<std::uint8_t*>(parts_.data()), size}) < size)
        parts_ = {};
    }
    for (const Part& part : parts_) size_ += part.size;
    size_ = std::min(size_, largest_transfer);
  }

  std::uint64_t size() const { return size_; }

  // Returns the start of `room`, with as many as could be read.
  Bytes read(std::uint64_t offset, std::span<std::uint8_t> room) const {
    room = room.first(std::min(room.size(), size_ - offset));
    std::size_t filled = 0;
    for (const Part& part : parts_) {
      const std::uint64_t skipped = std::min(offset, part.size);
      offset -= skipped;
      const auto into = room.subspan(filled, std::min(part.size - skipped, room.size() - filled));
      if (into.empty()) continue;
      // The first read ends at a page that would have to be served, the second at one that the target may not read.
      const std::size_t present = process_.read_memory(part.address + skipped, into);
      const std::size_t got = read_thread_memory(thread_, part.address + skipped, into.first(present));
      filled += got;
      if (got < into.size() || filled == room.size()) break;
    }
    return room.first(filled);
  }

 private:
  struct Part {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
  };
  static_assert(sizeof(Part) == sizeof(iovec));

  const Process& process_;
  ThreadId thread_;
  std::array<Part, IOV_MAX> parts_{};
  std::uint64_t size_ = 0;
};

// The thread would have waited for its reader anyway, but its signals and our ticks would not.
constexpr Duration longest_stall = std::chrono::milliseconds(200);
constexpr Duration longest_hold = std::chrono::seconds(2);

// One held thread's write.
class Rest {
 public:
  Rest(const Process& process, const StoppedThread& thread, const StoppedCall& call, int output)
      : thread_(thread),
        bytes_(process, thread.id(), call),
        output_(output),
        written_(static_cast<std::uint64_t>(call.result)) {}

  const StoppedThread& thread() const { return thread_; }
  bool is_whole() const { return written_ == bytes_.size(); }
  bool goes_on() const {
    return written_ < bytes_.size() && !has_failed_ &&
           Clock::now() < std::min(last_progress_ + longest_stall, deadline_);
  }
  pollfd wish() const { return {goes_on() ? output_ : -1, POLLOUT, 0}; }

  // A pipe that has any room takes PIPE_BUF bytes whole.
  void write_some(short state) {
    // A write would take a socket's error from the target.
    has_failed_ = state != POLLOUT;
    if (has_failed_) return;
    if (piece_.empty()) piece_ = bytes_.read(written_, room_);
    has_failed_ = piece_.empty() || !give_count();
    if (has_failed_) return;
    const iovec part = {const_cast<std::uint8_t*>(piece_.data()), std::min<std::size_t>(piece_.size(), PIPE_BUF)};
    // Another writer may have taken the room. Not every file can be asked not to wait.
    ssize_t moved = ::pwritev2(output_, &part, 1, -1, RWF_NOWAIT);
    if (moved < 0 && errno == EOPNOTSUPP) moved = ::pwritev2(output_, &part, 1, -1, 0);
    if (moved < 0) {
      has_failed_ = errno != EAGAIN;
      return;
    }
    piece_ = piece_.subspan(static_cast<std::size_t>(moved));
    written_ += static_cast<std::uint64_t>(moved);
    last_progress_ = Clock::now();
    has_failed_ = !give_count();
  }

 private:
  // It fails once the thread has died, and its id may then lead to another program's memory.
  bool give_count() const { return set_call_result(thread_.id(), static_cast<std::int64_t>(written_)); }

  const StoppedThread& thread_;
  WrittenBytes bytes_;
  int output_;
  std::uint64_t written_;
  Time last_progress_ = Clock::now();
  Time deadline_ = last_progress_ + longest_hold;
  bool has_failed_ = false;
  std::array<std::uint8_t, 32U << 10> room_;
  Bytes piece_;
};

constexpr std::size_t most_at_once = 4;

// The last is the caller's own. An earlier one's thread may be its reader, as in a pipeline, and so is let go as
// soon as it can be.
void write_where_there_is_room(std::span<Rest* const> rests) {
  std::array<pollfd, most_at_once> wishes;
  std::ranges::transform(rests, wishes.begin(), &Rest::wish);
  if (::poll(wishes.data(), rests.size(), 1) <= 0) return;
  for (std::size_t index = 0; index < rests.size(); ++index) {
    if (wishes[index].revents == 0) continue;
    rests[index]->write_some(wishes[index].revents);
    if (rests[index]->is_whole() && index + 1 < rests.size()) rests[index]->thread().release();
  }
}

}  // namespace

bool finish_short_write(const LinuxProcess& process, const StoppedThread& thread, const StoppedCall& call,
                        const BetweenReads& serve_others) {
  thread_local std::array<Rest*, most_at_once> rests;
  thread_local std::size_t under_way = 0;
  const auto number = static_cast<int>(call.arguments[0]);
  if ((call.number != SYS_write && call.number != SYS_writev) ||
      (number != STDOUT_FILENO && number != STDERR_FILENO) || under_way == most_at_once)
    return false;
  const Descriptor descriptor(process, thread.id(), call.arguments[0]);
  const UniqueFd output = descriptor.is_nonblocking() ? UniqueFd() : descriptor.borrow_for_writing();
  if (!output || !thread.hide_from_polls()) return false;

  Rest rest(process, thread, call, output.get());
  rests[under_way++] = &rest;
  // Serving others can throw, and can finish this write.
  const std::unique_ptr<std::size_t, void (*)(std::size_t*)> leave(&under_way,
                                                                   [](std::size_t* count) { --*count; });
  for (serve_others(); rest.goes_on(); serve_others()) write_where_there_is_room({rests.data(), under_way});
  return rest.is_whole();
}

}  // namespace sampler::attach
