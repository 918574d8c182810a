#pragma once

#include "unwind/runtimes/python/code_names.h"
#include "unwind/runtimes/python/waits/interpreters.h"

namespace sampler::unwind::python {

// Reads from Python's objects what its threads are called, what they wait for, and which tasks there are.
class WaitReader {
 public:
  // Enough for about a million tasks.
  static constexpr std::uint64_t usual_reads = 100'000'000;

  // `code` is where the interpreter's own code is mapped.
  WaitReader(const RuntimeContext& context, const Layout& layout, symbols::AddressRange code,
             std::uint64_t most_reads = usual_reads);

  // Before each reading of waits or tasks.
  void find_task_lists(const symbols::AddressSpace& space);

  // As those of `Runtime`.
  void list_thread_names(attach::ThreadNames& names);
  void read_waits(std::span<const SeenThread> seen, RuntimeThreads& threads);
  void read_tasks(std::vector<Task>& tasks);
  void add_to(RuntimeReport& report) const;

 private:
  const RuntimeContext& context_;
  Layout layout_;
  HeapLayout heap_layout_;
  symbols::AddressRange code_;
  std::uint64_t most_reads_;
  attach::ThreadId main_thread_;
  std::unique_ptr<CodeNames> names_;  // once waits or tasks have been asked for
  std::set<TaskId> on_threads_;       // as last reported
  Interpreters::ThreadTables thread_tables_;
  unsigned name_readings_ = 0;
  bool met_unknown_layout_ = false;
  bool has_too_many_tasks_ = false;
};

}  // namespace sampler::unwind::python
