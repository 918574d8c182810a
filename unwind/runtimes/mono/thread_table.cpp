#include "unwind/runtimes/mono/thread_table.h"

#include "attach/sampling_stats.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::mono {
namespace {

struct MonoGHashTable {
  std::array<std::uint64_t, 2> functions;
  std::uint64_t keys;
  std::uint64_t values;
  std::uint32_t size;
  std::uint32_t in_use;
  std::array<std::uint64_t, 4> unused;
  std::uint64_t description;  // for profilers of the heap
};

struct MonoInternalThread {
  std::array<std::uint64_t, 3> header;
  std::uint64_t handle;
  std::uint64_t native_handle;
  std::uint64_t name;
  std::array<std::uint64_t, 5> unused;
  std::uint64_t pthread;
  std::array<std::uint64_t, 2> more_unused;
  std::uint64_t info;
};

struct MonoThreadInfo {
  std::uint64_t next;
  std::uint64_t pthread;
  std::uint32_t small_id;
};

// glibc's. Mono does not keep the kernel's id of a thread.
struct PthreadDescriptor {
  std::array<std::uint64_t, 2> header;
  std::uint64_t self;
  std::array<std::uint64_t, 87> unused;
  attach::ThreadId id;
};

// Nearest first. All of the runtime's variables that start as zero take about 130 KB.
std::vector<std::uint64_t> pointers_around(const attach::Process& process, std::uint64_t variable) {
  constexpr std::uint64_t page = 4096;
  constexpr std::uint64_t farthest = 48 * page;
  std::vector<std::uint64_t> pointers;
  for (std::uint64_t distance = 0; distance < farthest; distance += page) {
    for (const std::uint64_t start : {variable + distance, variable - distance - page})
      std::ranges::copy_if(words_at(process, start / page * page, page / 8), std::back_inserter(pointers),
                           may_be_pointer);
  }
  return pointers;
}

}  // namespace

// No public function leads to the table, but it says what it is.
std::optional<ThreadTable> ThreadTable::open(const attach::Process& process, std::uint64_t variable) {
  for (const std::uint64_t word : pointers_around(process, variable)) {
    const auto table = value_at<MonoGHashTable>(process, word);
    if (!may_be_pointer(table.values) || table.in_use == 0 || table.in_use > table.size ||
        name_at(process, table.description) != "Thread Table")
      continue;
    const ThreadTable found(process, word);
    return found.list().empty() ? std::nullopt : std::optional(found);
  }
  return std::nullopt;
}

std::optional<AttachedThread> ThreadTable::thread_at(std::uint64_t address) const {
  const auto thread = value_at<MonoInternalThread>(*process_, address);
  const auto info = value_at<MonoThreadInfo>(*process_, thread.info);
  const auto descriptor = value_at<PthreadDescriptor>(*process_, thread.pthread);
  if (info.pthread != thread.pthread || descriptor.self != thread.pthread || descriptor.id <= 0)
    return std::nullopt;
  return AttachedThread{descriptor.id, info.small_id, address, thread.handle, thread.name};
}

std::vector<AttachedThread> ThreadTable::list() const {
  constexpr std::size_t most_slots = 4 * attach::max_threads;
  const auto table = value_at<MonoGHashTable>(*process_, table_);
  std::vector<AttachedThread> threads;
  for (const std::uint64_t slot :
       words_at(*process_, table.values, std::min<std::size_t>(table.size, most_slots))) {
    if (const auto thread = slot != 0 ? thread_at(slot) : std::nullopt) threads.push_back(*thread);
  }
  return threads;
}

// A new name frees the old one.
std::string ThreadTable::name_of(const AttachedThread& thread) const {
  if (thread.name == 0) return {};
  const std::string name = name_at(*process_, thread.name);
  return word_at(*process_, thread.address + offsetof(MonoInternalThread, name)) == thread.name ? name : "";
}

}  // namespace sampler::unwind::mono
