// A thread that waits for a monitor or a Lock has a record of that on its stack, for as long as it waits.
#include "unwind/runtimes/dotnet/wait_reader.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::dotnet {
namespace {

enum class Blocking : std::uint32_t { monitor_enter, monitor_wait, lock };

struct DebugBlockingItem {
  std::uint64_t monitor;
  std::uint64_t domain;
  Blocking kind;
};

struct ThreadBlockingInfo {
  std::uint64_t reference;  // a place on the stack, which the collector keeps up to date
  Blocking kind;
};

// The start of a SyncBlock.
struct AwareLock {
  std::uint32_t state;
  std::uint32_t recursion;
  std::uint64_t holder;     // its Thread up to .NET 9; in .NET 10 its managed id, and padding
  std::uint64_t holder_id;  // .NET 6 lacks this field
  std::uint32_t users;
  std::uint32_t sync_index;
};

struct ManagedLock {
  std::uint64_t type;
  std::uint64_t event;
  std::uint32_t holder_id;
  std::uint32_t state;
};

struct ThreadLocalData {
  std::array<std::uint64_t, 3> statics;
  std::uint64_t thread;
  std::uint64_t in_flight;
  std::uint64_t blocking_info;
};

constexpr std::uint32_t is_locked_bit = 1;

AwareLock monitor_at(const attach::Process& process, std::uint64_t address, const ThreadStore::Layout& layout) {
  auto monitor = value_at<AwareLock>(process, address);
  if (layout.locks_have_thread_ids) return monitor;
  monitor.sync_index = static_cast<std::uint32_t>(monitor.holder_id >> 32);
  monitor.holder_id = word_at(process, monitor.holder + layout.id);
  return monitor;
}

}  // namespace

// The Thread points at the record, from a field whose offset is not published.
std::optional<RuntimeWait> WaitReader::monitor_wait(const Waiter& waiter) {
  constexpr std::size_t thread_words = 192;
  for (const std::uint64_t field : words_at(process_, waiter.thread.address, thread_words)) {
    if (!waiter.has_on_stack(field)) continue;
    const auto item = value_at<DebugBlockingItem>(process_, field);
    if (item.kind > Blocking::monitor_wait || !may_be_pointer(item.domain) ||
        std::ranges::count(globals_, item.domain) == 0)
      continue;
    const auto monitor = monitor_at(process_, item.monitor, layout_);
    const auto object = object_of(item.monitor, monitor.sync_index);
    if (!object) continue;
    const std::string type = *object != 0 ? type_of(*object) : "";
    RuntimeWait wait = {RuntimeWait::Kind::signal, type.empty() ? "monitor" : "monitor of " + type, item.monitor};
    if (item.kind == Blocking::monitor_wait) return wait;
    wait.kind = RuntimeWait::Kind::lock;
    const ManagedThread* holder = (monitor.state & is_locked_bit) != 0 ? thread_with(monitor.holder_id) : nullptr;
    if (holder != nullptr &&
        (monitor.holder == holder->address || static_cast<std::uint32_t>(monitor.holder) == holder->managed_id))
      wait.holder_thread = holder->id;
    return wait;
  }
  return std::nullopt;
}

std::string WaitReader::type_of_monitor(std::uint64_t monitor, std::uint64_t object) {
  return object != 0 && object_of(monitor, monitor_at(process_, monitor, layout_).sync_index) == object
             ? type_of(object)
             : "";
}

// None unless that is a sync block: the entry at its index in the sync table points back at it. The entry's object
// has the same index in its header, unless it is being moved, and then the result is 0.
std::optional<std::uint64_t> WaitReader::object_of(std::uint64_t sync_block, std::uint32_t index) {
  constexpr std::uint32_t index_bits = (1U << 26) - 1;
  const std::uint64_t offset = 16 * std::uint64_t{index & index_bits};
  const auto lists_it = [&](std::uint64_t table) {
    return may_be_pointer(table) && word_at(process_, table + offset) == sync_block;
  };
  if (offset == 0) return std::nullopt;
  if (!lists_it(sync_table_)) {
    const auto table = std::ranges::find_if(globals_, lists_it);
    if (table == globals_.end()) return std::nullopt;
    sync_table_ = *table;
  }
  const std::uint64_t object = word_at(process_, sync_table_ + offset + 8);
  return ((value_at<std::uint32_t>(process_, object - 4) ^ index) & index_bits) == 0 ? object : 0;
}

std::optional<RuntimeWait> WaitReader::lock_wait(const Waiter& waiter) {
  constexpr std::uint32_t one_waiter = 1U << 7;
  if (!layout_.local_data) return std::nullopt;
  const auto data =
      value_at<ThreadLocalData>(process_, word_at(process_, waiter.thread.address + *layout_.local_data));
  if (data.thread != waiter.thread.address || !waiter.has_on_stack(data.blocking_info)) return std::nullopt;
  const auto info = value_at<ThreadBlockingInfo>(process_, data.blocking_info);
  if (info.kind != Blocking::lock) return std::nullopt;
  const std::uint64_t object = word_at(process_, info.reference);
  const auto lock = value_at<ManagedLock>(process_, object);
  RuntimeWait wait = {RuntimeWait::Kind::lock, type_of(object), object};
  if (wait.object != "System.Threading.Lock" || lock.state < one_waiter ||
      word_at(process_, info.reference) != object)
    return std::nullopt;
  if (const ManagedThread* holder = thread_with(lock.holder_id);
      holder != nullptr && (lock.state & is_locked_bit) != 0)
    wait.holder_thread = holder->id;
  return wait;
}

}  // namespace sampler::unwind::dotnet
