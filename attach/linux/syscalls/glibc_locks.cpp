#include "attach/linux/syscalls/glibc_locks.h"

#include <linux/futex.h>

// Any word can be a futex, so the rest of a lock must look right too before it is called one.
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

// pthread_rwlock_t, since glibc 2.25.
struct GlibcRwlock {
  std::uint32_t readers;  // their number, above three flags
  std::uint32_t writers;
  std::uint32_t phase_futex;
  std::uint32_t writers_futex;
  std::uint64_t padding;
  std::int32_t writer;
  std::uint32_t is_shared;
  std::array<std::uint64_t, 2> more_padding;
  std::uint32_t kind;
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

bool describe_mutex(const LinuxProcess& process, std::uint64_t futex, std::uint32_t expected, Wait& wait) {
  constexpr std::uint32_t locked_with_waiters = 2;
  constexpr std::uint32_t known_kinds = 0x3f3;
  constexpr std::uint32_t owner_in_lock_kinds = 0x30;  // robust, priority-inheriting
  const auto mutex = process.read_value<GlibcMutex>(futex);
  if (!mutex || mutex->users == 0 || (mutex->kind & ~known_kinds) != 0) return false;
  const bool is_contended = (mutex->kind & owner_in_lock_kinds) != 0
                                ? (mutex->lock & FUTEX_TID_MASK) == static_cast<std::uint32_t>(mutex->owner)
                                : mutex->lock == locked_with_waiters && expected == locked_with_waiters;
  wait.holder_thread = is_contended ? thread_known_as(process, mutex->owner) : std::nullopt;
  if (wait.holder_thread) wait.object = "mutex";
  return wait.holder_thread.has_value();
}

// Nobody sleeps on such a lock unless a writer has it, or is the next to have it. Its readers are not recorded.
bool describe_rwlock(const LinuxProcess& process, std::uint64_t futex, std::uint32_t expected, Wait& wait) {
  constexpr std::uint32_t write_phase = 1;
  constexpr std::uint32_t has_writer = 2;
  constexpr std::uint32_t readers_wait = 4;
  constexpr std::uint32_t has_sleepers = 2;  // in either futex
  const std::uint64_t offset = futex % 8 != 0                   ? offsetof(GlibcRwlock, writers_futex)
                               : (expected & readers_wait) == 0 ? offsetof(GlibcRwlock, phase_futex)
                                                                : offsetof(GlibcRwlock, readers);
  const auto lock = process.read_value<GlibcRwlock>(futex - offset);
  if (!lock || lock->padding != 0 || lock->more_padding[1] != 0 || lock->is_shared > 1 || lock->kind > 2)
    return false;
  const bool is_written = (lock->readers & write_phase) != 0;
  const bool is_consistent = (lock->readers & has_writer) != 0 && (lock->writers_futex & ~has_sleepers) == 1 &&
                             (lock->phase_futex & ~has_sleepers) == (is_written ? 1 : 0) &&
                             (is_written ? lock->writer > 0 : lock->writer == 0 && lock->readers >> 3 > 0);
  if (!is_consistent || (expected & has_sleepers) == 0 || (offset != 0 && expected > 3)) return false;
  wait.object = is_written ? "read-write lock" : "read-write lock that readers hold";
  wait.address = futex - offset;
  wait.holder_thread = thread_known_as(process, lock->writer);
  return true;
}

}  // namespace

void describe_futex(const LinuxProcess& process, const BlockedCall& call, Wait& wait) {
  const std::uint64_t futex = call.arguments[0];
  const auto expected = static_cast<std::uint32_t>(call.arguments[2]);
  const int operation = static_cast<int>(call.arguments[1]);
  wait.object = "futex";
  wait.address = wait.futex = futex;
  wait.is_timed = call.arguments[3] != 0;
  wait.is_for_lock =
      describe_mutex(process, futex, expected, wait) || describe_rwlock(process, futex, expected, wait);
  // pthread_join waits on a word that holds the other thread's id, and that the kernel clears. So it is not
  // private.
  if (wait.is_for_lock || operation != (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME) || expected <= 2) return;
  if (const auto joined = thread_known_as(process, expected))
    wait = {wait.call, "the end of a thread", std::nullopt, joined, std::nullopt, futex};
}

}  // namespace sampler::attach
