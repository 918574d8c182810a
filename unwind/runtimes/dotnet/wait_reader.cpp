#include "unwind/runtimes/dotnet/wait_reader.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::dotnet {

WaitReader::WaitReader(const attach::Process& process, const ThreadStore& store, RuntimeObjects& objects)
    : process_(process),
      layout_(store.layout()),
      objects_(objects),
      globals_(store.globals()),
      threads_(store.list()) {
  std::ranges::sort(threads_, {}, &ManagedThread::id);
}

std::optional<RuntimeWait> WaitReader::wait_of(const SeenThread& seen, std::span<const std::string> callers) {
  constexpr std::size_t stack_words = 512;
  const ManagedThread* thread = thread_with(seen.id);
  if (thread == nullptr || !seen.futex) return std::nullopt;
  const attach::Registers& registers = seen.snapshot.registers;
  const Waiter waiter = {*thread, registers.sp(), words_at(process_, registers.sp(), stack_words)};
  const auto is_in = [&](std::string_view type, std::string_view method) {
    return std::ranges::any_of(callers, [&](const std::string& name) {
      return name.starts_with(type) && name.find(method, type.size()) != std::string::npos;
    });
  };
  std::optional<RuntimeWait> wait = monitor_wait(waiter);
  if (!wait) wait = lock_wait(waiter);
  if (!wait && is_in("System.Threading.Thread::", "Join")) wait = join_wait(waiter);
  if (!wait && is_in("System.Threading.ReaderWriterLockSlim::", "WaitOnEvent")) wait = reader_writer_wait(waiter);
  if (wait && (seen.is_timed || wait->holder_thread == seen.id)) wait->holder_thread.reset();
  return wait;
}

const ManagedThread* WaitReader::thread_with(std::uint64_t id) const {
  const auto id_of = [](const ManagedThread& thread) { return static_cast<std::uint64_t>(thread.id); };
  const auto found = std::ranges::lower_bound(threads_, id, {}, id_of);
  return found != threads_.end() && id_of(*found) == id ? &*found : nullptr;
}

// The collector keeps marks in the low bits of an object's first word.
const std::string& WaitReader::type_of(std::uint64_t object) {
  const auto [entry, is_new] = type_names_.try_emplace(word_at(process_, object) / 8 * 8);
  if (is_new) entry->second = objects_.type_name(entry->first);
  return entry->second;
}

}  // namespace sampler::unwind::dotnet
