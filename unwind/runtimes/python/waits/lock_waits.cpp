#include "unwind/runtimes/python/waits/lock_waits.h"

#include "unwind/runtimes/python/state_finder.h"
#include "unwind/runtimes/python/waits/library_waits.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {
namespace {

constexpr std::string_view plain_lock = "_thread.lock";
constexpr std::string_view recursive_lock = "_thread.RLock";
constexpr std::string_view simple_queue = "_queue.SimpleQueue";

}  // namespace

// Threads wait for their turn on the GIL's first condition. Its mutexes are glibc's to explain.
std::optional<RuntimeWait> LockWaits::for_gil(std::uint64_t futex,
                                              const std::map<std::uint64_t, attach::ThreadId>& runners) {
  constexpr std::uint64_t condition = 32;
  constexpr std::uint64_t condition_size = 48;
  for (const std::uint64_t address : interpreters_.gils()) {
    if (futex - address - condition >= condition_size) continue;
    RuntimeWait wait = {RuntimeWait::Kind::lock, "the GIL", address};
    const auto gil = value_at<Gil>(heap_.process, address);
    if (gil.is_locked != 1) return wait;
    const auto runner = runners.find(gil.last_holder);
    wait.holder_thread = runner != runners.end() ? runner->second : interpreters_.thread_of_state(gil.last_holder);
    return wait;
  }
  return std::nullopt;
}

// From 3.13 most waits are on a semaphore on the waiter's own stack. For any other futex this is some other word.
std::uint64_t LockWaits::parked_address(std::uint64_t futex) {
  return heap_.layout.parked_address != 0 ? heap_.word(futex - heap_.layout.parked_address) : 0;
}

// A semaphore does not lead to its object, but the frame that has called has that among its operands, or a method
// that is bound to it.
std::uint64_t LockWaits::find_object(std::uint64_t futex, const LiveFrame& frame) {
  constexpr std::uint64_t bound_self = 24;
  const auto can_block = [&](std::uint64_t object) {
    const std::string& type = heap_.type_of(object).native_name;
    return type == plain_lock || type == recursive_lock || type == simple_queue;
  };
  for (std::uint64_t object : reader_.slots(frame)) {
    const std::string& type = heap_.type_of(object).native_name;
    if (type == "builtin_function_or_method" || type == "builtin_method") object = heap_.field(object, bound_self);
    if (can_block(object) && heap_.field(object, first_field) == futex) return object;
  }
  // Only a record on the waiter's stack counts, and that is on a list.
  constexpr std::uint64_t list_node = 32;
  const std::uint64_t parked = parked_address(futex) - heap_.frame_layout.fields_of(first_field);
  const bool is_listed = heap_.word(heap_.word(futex + list_node) + 8) == futex + list_node;
  return is_listed && can_block(parked) ? parked : 0;
}

// `end` is what a thread releases as it ends: a lock, or from 3.13 an event in its handle.
std::optional<RuntimeWait> LockWaits::for_thread(std::uint64_t end) {
  if (!threads_by_end_) {
    threads_by_end_.emplace();
    for (const Interpreters::Thread& thread : interpreters_.threads()) {
      const std::uint64_t event = heap_.layout.exit_event;
      const char* handle = heap_.frame_layout.minor < 14 ? "_handle" : "_os_thread_handle";
      const std::uint64_t own = heap_.attribute(thread.object, event != 0 ? handle : "_tstate_lock");
      if (own != 0) threads_by_end_->emplace(event != 0 ? heap_.field(own, first_field) + event : own, thread);
    }
  }
  const auto found = threads_by_end_->find(end);
  if (found == threads_by_end_->end()) return std::nullopt;
  return RuntimeWait{RuntimeWait::Kind::result, "threading.Thread", found->second.object, found->second.id};
}

std::optional<RuntimeWait> LockWaits::for_recursive_lock(std::uint64_t lock, std::span<const LiveFrame> frames) {
  constexpr std::uint64_t owner = 24;  // 0 while it is free
  if (heap_.type_of(lock).native_size != heap_.layout.recursive_lock_size) {
    met_unknown_layout_ = true;
    return std::nullopt;
  }
  RuntimeWait wait = named_wait(RuntimeWait::Kind::lock, "threading.RLock", lock, reader_, frames);
  if (const std::uint64_t pthread = heap_.field(lock, owner))
    wait.holder_thread = interpreters_.thread_of_pthread(pthread);
  return wait;
}

std::optional<RuntimeWait> LockWaits::for_object(std::uint64_t futex, bool is_timed,
                                                 std::span<const LiveFrame> frames) {
  if (frames.empty()) return std::nullopt;
  const std::uint64_t object = find_object(futex, frames[0]);
  if (reader_.module_of(frames[0]) == "threading") {
    if (auto wait = for_thread(object != 0 ? object : parked_address(futex))) {
      // Such a join ends by itself, so it can be no part of a deadlock.
      if (is_timed) wait->holder_thread.reset();
      return wait;
    }
    // On its way out, it takes the condition's own lock again.
    if (reader_.qualified_name(frames[0]) == "Condition.wait" && object != 0 &&
        object == reader_.local(frames[0], "waiter"))
      return library_wait(reader_, frames);
  }
  const std::string& type = heap_.type_of(object).native_name;
  if (type == recursive_lock) return for_recursive_lock(object, frames);
  if (type == plain_lock) return named_wait(RuntimeWait::Kind::lock, "threading.Lock", object, reader_, frames);
  if (type == simple_queue)
    return named_wait(RuntimeWait::Kind::channel, "queue.SimpleQueue", object, reader_, frames);
  return std::nullopt;
}

}  // namespace sampler::unwind::python
