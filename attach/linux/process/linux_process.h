#pragma once

#include <atomic>
#include <ctime>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "attach/base/clock.h"
#include "attach/linux/kernel/cpu_clock.h"
#include "attach/linux/kernel/procfs.h"
#include "attach/linux/process/process_memory.h"
#include "attach/target/process.h"

namespace sampler::attach {

// A process, held by its /proc folder. That folder dies with it, so another that gets its id is never read.
class LinuxProcess final : public Process, public std::enable_shared_from_this<LinuxProcess> {
 public:
  // Null if there is no such process.
  static std::shared_ptr<LinuxProcess> open(ProcessId id);

  ProcessId id() const override { return id_; }
  std::size_t read_memory(std::uint64_t address, std::span<std::uint8_t> into) const override {
    return memory_.read(address, into);
  }
  void read_each(std::span<const std::uint64_t> addresses, std::span<std::uint8_t> into) const override {
    memory_.read_each(addresses, into);
  }
  FileBytes open_mapped_file(const Region& region) const override;
  FileBytes open_own_file(const std::string& path) const override;
  std::optional<std::string> describe_socket(const std::string& descriptor) const override;
  bool is_alive() const override { return has_memory(live_thread_); }
  MemoryMap read_map() const override;
  std::uint64_t spare_memory() const override;
  ThreadId inner_id(ThreadId thread) const override;
  std::unique_ptr<GrowingFile> follow_own_file(const std::string& path) const override;
  std::vector<std::string> listening_paths() const override;
  std::unique_ptr<Connection> connect(const std::string& path) const override;

  // As O_PATH. No link leads out of its root.
  UniqueFd open_in_root(const std::string& path, bool follows_last_link = true) const;

  ProcessMemory& memory() const { return memory_; }
  bool shares_namespace(const std::string& kind) const;
  // Whether its sockets have the net_cls and net_prio groups that ours would get.
  bool has_our_traffic_class() const;

  int task_folder() const { return tasks_.get(); }
  // False once that id is free for a stranger.
  bool has_thread(ThreadId thread) const;
  std::vector<ThreadId> list_threads(const BetweenReads& between_reads = {}) const;
  std::size_t count_threads() const;
  std::string name() const;
  // As `process_title` gives it.
  std::string title(std::string_view name) const;
  ProcessId parent() const;
  // For how long it has been there.
  Duration age() const;
  std::optional<Duration> cpu_time() const;
  // The same at half the cost, but of a stranger if its id has gone to one.
  std::optional<Duration> read_clock() const { return cpu_clock_ ? read_cpu_clock(*cpu_clock_) : std::nullopt; }
  // Of the children that it has collected, with theirs.
  std::optional<Duration> children_cpu_time() const;

  // A main thread that has exited shows no memory and no files. This finds a thread that does; false if none.
  bool find_live_thread();
  // Each is true once the exit has begun.
  bool is_exiting(ThreadId thread) const;
  bool has_exited();
  ThreadId live_thread() const { return live_thread_; }

  // The path, from `task_folder()`, of a file of that thread.
  std::string live_path(const std::string& file) const { return std::to_string(live_thread_) + "/" + file; }

  // A tracer that is also the parent reaps a child that exits while seized, and keeps its status here.
  std::atomic<int> reaped_status = -1;

  // By a selector, so that the user may not have thought of it.
  bool was_selected = false;

  LinuxProcess(ProcessId id, UniqueFd tasks);
  ~LinuxProcess() override;

  // How many there are. Each has three descriptors.
  static std::size_t count();

 private:
  bool has_memory(ThreadId thread) const;
  FileBytes find_mapped_file(const Region& region) const;
  bool is_mapped_by(const Region& region, const UniqueFd& candidate, const FileBytes& file) const;

  ProcessId id_;
  UniqueFd tasks_;
  UniqueFd root_;
  std::optional<clockid_t> cpu_clock_;
  std::atomic<ThreadId> live_thread_;
  mutable ProcessMemory memory_{*this};
  mutable std::optional<bool> has_our_traffic_class_;  // the tracer thread's
};

using LinuxProcesses = std::vector<std::shared_ptr<LinuxProcess>>;

// Every 64-bit process has the same vdso, so ours stands in if that of `process` cannot be read.
FileBytes copy_vdso(const Process& process, const Region& region);

}  // namespace sampler::attach
