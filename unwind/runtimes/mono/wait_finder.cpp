#include "unwind/runtimes/mono/wait_finder.h"

#include "symbols/clr/managed_names.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::mono {
namespace {

struct MonoObject {
  static constexpr std::uint64_t is_inflated = 2;

  std::uint64_t vtable;     // which starts with the class
  std::uint64_t lock_word;  // once it is inflated, a MonoThreadsSync and two flags
};

struct MonoThreadsSync {
  std::uint16_t holder;  // a small id, or 0
  std::uint16_t entry_count;
  std::uint32_t nest;
  std::uint64_t hash;
  std::uint64_t wait_list;
  std::uint64_t object_handle;
  std::uint64_t entry_mutex;
  std::uint64_t entry_condition;
};

struct GPtrArray {
  std::uint64_t elements;
  std::uint32_t count;
};

// Each waiter in a list costs a read for each of those behind it.
constexpr std::uint32_t most_waiters = 1024;

bool is_in_condition(std::uint64_t futex, std::uint64_t condition) {
  constexpr std::uint64_t condition_size = 48;
  return futex - condition < condition_size;
}

}  // namespace

// The list has an event for each thread in Monitor.Wait.
bool WaitFinder::awaits_pulse(std::uint64_t wait_list, std::uint64_t futex) const {
  constexpr std::uint64_t event_condition = 56;
  for (std::uint32_t left = most_waiters; wait_list != 0 && left > 0; --left) {
    const auto [event, next] = value_at<std::array<std::uint64_t, 2>>(process_, wait_list);
    if (is_in_condition(futex, event + event_condition)) return true;
    wait_list = next;
  }
  return false;
}

// The object is on the stack, which pins it. A thread inflates a thin lock before it sleeps.
std::optional<RuntimeWait> WaitFinder::monitor_wait(const SeenThread& seen) const {
  constexpr std::size_t stack_words = 192;
  const std::uint64_t futex = seen.futex.value_or(0);
  for (const std::uint64_t word : words_at(process_, seen.snapshot.registers.sp(), stack_words)) {
    const auto object = may_be_pointer(word) ? value_at<MonoObject>(process_, word) : MonoObject();
    const std::uint64_t address = object.lock_word / 4 * 4;
    if ((object.lock_word & MonoObject::is_inflated) == 0 || !may_be_pointer(address)) continue;
    const auto monitor = value_at<MonoThreadsSync>(process_, address);
    const bool enters = is_in_condition(futex, monitor.entry_condition);
    if (!enters && !awaits_pulse(monitor.wait_list, futex)) continue;
    const std::string type = symbols::display_type(class_name_(word_at(process_, object.vtable)));
    // A copy of the lock word on the stack also leads to the monitor, but has no class before it.
    if (type.empty()) continue;
    RuntimeWait wait = {enters ? RuntimeWait::Kind::lock : RuntimeWait::Kind::signal, "monitor of " + type,
                        address};
    const auto holder = std::ranges::find(threads_, monitor.holder, &AttachedThread::small_id);
    if (enters && !seen.is_timed && monitor.holder != 0 && holder != threads_.end() && holder->id != seen.id)
      wait.holder_thread = holder->id;
    return wait;
  }
  return std::nullopt;
}

// A thread's handle has an event, which lists the condition variable of each thread that waits for it.
std::optional<RuntimeWait> WaitFinder::join_wait(const SeenThread& seen) const {
  constexpr std::uint64_t handle_conditions = 16;
  constexpr std::size_t stack_words = 192;
  const std::vector<std::uint64_t> stack = words_at(process_, seen.snapshot.registers.sp(), stack_words);
  for (const AttachedThread& other : threads_) {
    if (other.id == seen.id || std::ranges::count(stack, other.handle) == 0) continue;
    const auto list = value_at<GPtrArray>(process_, word_at(process_, other.handle + handle_conditions));
    for (const std::uint64_t condition : words_at(process_, list.elements, std::min(list.count, most_waiters))) {
      if (!is_in_condition(seen.futex.value_or(0), condition)) continue;
      return RuntimeWait{RuntimeWait::Kind::result, "System.Threading.Thread", other.address,
                         seen.is_timed ? std::nullopt : std::optional(other.id)};
    }
  }
  return std::nullopt;
}

}  // namespace sampler::unwind::mono
