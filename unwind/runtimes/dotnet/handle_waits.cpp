// What a thread waits for is somewhere on its stack, among what earlier calls have left there. So an object counts
// only if the thread also passes that object's handle, and if no second object fits.
#include "unwind/runtimes/dotnet/wait_reader.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::dotnet {
namespace {

struct ReaderWriterLockSlim {
  static constexpr std::uint32_t writer_held = 1U << 31;
  static constexpr std::uint32_t base_size = 96;

  std::uint64_t type;
  std::array<std::uint64_t, 4> events;
  std::uint64_t lock_id;
  std::array<std::uint32_t, 4> waiter_counts;
  std::uint32_t upgrader;
  std::uint32_t writer;  // a managed id
  std::uint32_t owners;
};

std::vector<std::uint64_t> distinct_pointers(std::vector<std::uint64_t> words) {
  std::erase_if(words, [](std::uint64_t word) { return !may_be_pointer(word); });
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return words;
}

}  // namespace

// The runtime's waits take an array of handles.
bool WaitReader::Waiter::passes(std::uint64_t handle) const {
  return handle != 0 && std::ranges::any_of(stack, [&](std::uint64_t word) {
           return has_on_stack(word) && stack[(word - sp) / 8] == handle;
         });
}

std::optional<RuntimeWait> WaitReader::join_wait(const Waiter& waiter) const {
  constexpr std::uint64_t handle_before_id = 32;
  const std::vector<std::uint64_t> pointers = distinct_pointers(waiter.stack);
  std::optional<RuntimeWait> wait;
  for (const ManagedThread& other : threads_) {
    if (other.id == waiter.thread.id || !std::ranges::binary_search(pointers, other.address) ||
        !waiter.passes(word_at(process_, other.address + layout_.id - handle_before_id)))
      continue;
    if (wait) return std::nullopt;
    wait = {RuntimeWait::Kind::result, "System.Threading.Thread", other.address, other.id};
  }
  return wait;
}

// Its readers are not recorded.
std::optional<RuntimeWait> WaitReader::reader_writer_wait(const Waiter& waiter) {
  // An event's first field is a SafeHandle, and that one's is the handle.
  const auto is_awaited = [&](std::uint64_t event) {
    return event != 0 && waiter.passes(word_at(process_, word_at(process_, event + 8) + 8));
  };
  std::optional<RuntimeWait> wait;
  for (const std::uint64_t object : distinct_pointers(waiter.stack)) {
    const auto lock = value_at<ReaderWriterLockSlim>(process_, object);
    if (value_at<std::uint32_t>(process_, lock.type + 4) != ReaderWriterLockSlim::base_size ||
        std::ranges::none_of(lock.events, is_awaited) || type_of(object) != "System.Threading.ReaderWriterLockSlim")
      continue;
    if (wait) return std::nullopt;
    wait = {RuntimeWait::Kind::lock, type_of(object), object};
    const auto writer = std::ranges::find(threads_, lock.writer, &ManagedThread::managed_id);
    if ((lock.owners & ReaderWriterLockSlim::writer_held) != 0 && writer != threads_.end())
      wait->holder_thread = writer->id;
  }
  return wait;
}

}  // namespace sampler::unwind::dotnet
