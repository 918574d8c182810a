#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "attach/file_bytes.h"
#include "attach/memory_map.h"

namespace sampler::attach {

using ProcessId = int;
using ThreadId = int;

// A target's memory and files. Any thread may call these, also after the target has exited.
class Process {
 public:
  virtual ~Process() = default;

  virtual ProcessId id() const = 0;

  // Returns how many bytes, from the start, could be read.
  virtual std::size_t read_memory(std::uint64_t address, std::span<std::uint8_t> into) const = 0;

  // The file that `region` maps, never another that has its path now. Empty if there is none to be had.
  virtual FileBytes open_mapped_file(const Region& region) const = 0;

  // A regular file by the path that the target would use, inside its own root. Empty if there is none.
  virtual FileBytes open_own_file(const std::string& path) const = 0;

  // The addresses behind "socket:[8812]", if it is still open. This can take milliseconds.
  virtual std::optional<std::string> describe_socket(const std::string& descriptor) const = 0;
};

// Finds a process by its id, the id of one of its threads, or its name, and checks that it can be sampled.
// Several of one name are refused, unless `with_children` is set and one is the ancestor of the rest. Throws Error.
std::shared_ptr<Process> open_process(const std::string& id_or_name, bool with_children, bool needs_ptrace);

}  // namespace sampler::attach
