#pragma once

#include <unordered_map>

#include "unwind/runtimes/dotnet/runtime_objects.h"
#include "unwind/runtimes/dotnet/thread_store.h"
#include "unwind/runtimes/waits.h"

namespace sampler::unwind::dotnet {

// One reading of what threads wait for. Few of these layouts are published, so each link must be confirmed by
// another that points back.
class WaitReader {
 public:
  WaitReader(const attach::Process& process, const ThreadStore& store, RuntimeObjects& objects);

  // `callers` are the thread's innermost managed methods, leaf first, as in "System.Threading.Thread::Join".
  std::optional<RuntimeWait> wait_of(const SeenThread& seen, std::span<const std::string> callers);

  // Empty unless the monitor is still that of an object at that address.
  std::string type_of_monitor(std::uint64_t monitor, std::uint64_t object);

 private:
  struct Waiter {
    const ManagedThread& thread;
    std::uint64_t sp = 0;
    std::vector<std::uint64_t> stack;  // from there, as far as the frames of a wait go

    bool has_on_stack(std::uint64_t address) const { return address - sp < 8 * stack.size(); }
    bool passes(std::uint64_t handle) const;
  };

  // In monitors.cpp: the waits of which the runtime keeps a record for debuggers.
  std::optional<RuntimeWait> monitor_wait(const Waiter& waiter);
  std::optional<RuntimeWait> lock_wait(const Waiter& waiter);
  std::optional<std::uint64_t> object_of(std::uint64_t sync_block, std::uint32_t index);

  // In handle_waits.cpp: those that show only as a wait for a handle.
  std::optional<RuntimeWait> join_wait(const Waiter& waiter) const;
  std::optional<RuntimeWait> reader_writer_wait(const Waiter& waiter);

  const ManagedThread* thread_with(std::uint64_t id) const;
  const std::string& type_of(std::uint64_t object);

  const attach::Process& process_;
  const ThreadStore::Layout& layout_;
  RuntimeObjects& objects_;
  std::vector<std::uint64_t> globals_;
  std::vector<ManagedThread> threads_;  // in the order of their ids
  std::uint64_t sync_table_ = 0;
  std::unordered_map<std::uint64_t, std::string> type_names_;
};

}  // namespace sampler::unwind::dotnet
