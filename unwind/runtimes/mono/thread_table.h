#pragma once

#include <optional>
#include <string>
#include <vector>

#include "attach/target/process.h"

namespace sampler::unwind::mono {

struct AttachedThread {
  attach::ThreadId id = 0;
  std::uint32_t small_id = 0;  // by which a lock knows its holder
  std::uint64_t address = 0;   // of the MonoInternalThread, which never moves
  std::uint64_t handle = 0;    // its MonoThreadHandle
  std::uint64_t name = 0;
};

// The runtime's hash table of the threads that can run managed code.
class ThreadTable {
 public:
  ThreadTable(const attach::Process& process, std::uint64_t table) : process_(&process), table_(table) {}

  // Searches the variables around `variable`. None while the runtime is starting, and if the table is not as
  // expected.
  static std::optional<ThreadTable> open(const attach::Process& process, std::uint64_t variable);

  // Some may be missed while the table changes.
  std::vector<AttachedThread> list() const;
  // Empty if it has none.
  std::string name_of(const AttachedThread& thread) const;

 private:
  std::optional<AttachedThread> thread_at(std::uint64_t address) const;

  const attach::Process* process_;
  std::uint64_t table_;
};

}  // namespace sampler::unwind::mono
