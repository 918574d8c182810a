#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "attach/linux/process/recent_pages.h"
#include "attach/target/memory_map.h"
#include "attach/target/process.h"

namespace sampler::attach {

class LinuxProcess;

// Reads a process's memory through its `mem` file. Unlike process_vm_readv, that fails at a page which the process
// serves itself (userfaultfd) instead of waiting for it, and never leads to another process that gets the same id.
// Any thread may call these, and the reads allocate nothing.
class ProcessMemory {
 public:
  explicit ProcessMemory(const LinuxProcess& process) : process_(process) {}
  ProcessMemory(const ProcessMemory&) = delete;
  ProcessMemory& operator=(const ProcessMemory&) = delete;
  ~ProcessMemory();

  // As those of `Process`.
  std::size_t read(std::uint64_t address, std::span<std::uint8_t> into) const;
  void read_each(std::span<const std::uint64_t> addresses, std::span<std::uint8_t> into) const;

  // For the tracer, of a thread that it may hold. If the memory may be a file's, it stops at the first page
  // that would have to be fetched.
  std::size_t read_stack(ThreadId thread, std::uint64_t address, std::span<std::uint8_t> into,
                         bool may_be_file) const;

  // While one lives, its thread's reads of a page or more fetch nothing from a file, and map nothing that is
  // reserved.
  struct NoPageFaults {
    NoPageFaults();
    NoPageFaults(const NoPageFaults&) = delete;
    NoPageFaults& operator=(const NoPageFaults&) = delete;
    ~NoPageFaults();
  };

  // Call it with each new map. The file keeps to the address space that it was opened on, which `exec` replaces.
  void follow(const MemoryMap& map);
  // Call it before a snapshot. A child of `vfork` leaves its parent's address space behind, alive.
  void follow_if_shared() const;
  void reopen() const;

  using Ranges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;  // start and end
  // Those that nothing may read, as of the last map.
  Ranges devices() const {
    const std::lock_guard lock(mutex_);
    return devices_;
  }
  bool has_devices() const { return has_devices_; }

 private:
  std::size_t read_file(std::uint64_t address, std::span<std::uint8_t> into) const;
  std::size_t size_before(const Ranges& ranges, std::uint64_t address, std::size_t size) const;
  std::size_t resident_size(ThreadId thread, std::uint64_t address, std::size_t size) const;

  const LinuxProcess& process_;
  mutable std::atomic<int> file_ = -1;  // negative if it may not be opened
  mutable std::atomic<bool> may_be_shared_ = false;
  mutable RecentPages recent_pages_;  // process_vm_readv is used only for these

  std::atomic<bool> has_devices_ = false;
  mutable std::mutex mutex_;
  Ranges devices_;
  Ranges files_and_reserves_;
};

}  // namespace sampler::attach
