#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "attach/base/file_bytes.h"
#include "attach/target/connection.h"
#include "attach/target/feedback.h"
#include "attach/target/growing_file.h"
#include "attach/target/memory_map.h"
#include "attach/target/runtime_event.h"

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

  // Fills `into` with a piece of equal size from each address, at less cost than as many reads. A piece that cannot
  // be read is zeros.
  virtual void read_each(std::span<const std::uint64_t> addresses, std::span<std::uint8_t> into) const {
    std::ranges::fill(into, 0);
    for (std::size_t index = 0; index < addresses.size(); ++index) {
      const std::size_t size = into.size() / addresses.size();
      read_memory(addresses[index], into.subspan(index * size, size));
    }
  }

  std::vector<std::uint8_t> read_bytes(std::uint64_t address, std::size_t most) const {
    std::vector<std::uint8_t> bytes(most);
    bytes.resize(read_memory(address, bytes));
    return bytes;
  }

  template <typename Value>
  std::optional<Value> read_value(std::uint64_t address) const {
    Value value{};
    const bool whole =
        read_memory(address, {reinterpret_cast<std::uint8_t*>(&value), sizeof value}) == sizeof value;
    return whole ? std::optional(value) : std::nullopt;
  }

  // The file that `region` maps, never another that has its path now. Empty if there is none to be had.
  virtual FileBytes open_mapped_file(const Region& region) const = 0;

  // A regular file by the path that the target would use, inside its own root. Empty if there is none.
  virtual FileBytes open_own_file(const std::string& path) const = 0;

  // The addresses behind "socket:[8812]", if it is still open. This can take milliseconds.
  virtual std::optional<std::string> describe_socket(const std::string& descriptor) const = 0;

  // The rest serve managed runtimes. By default the process is as good as gone.

  virtual bool is_alive() const { return false; }
  virtual MemoryMap read_map() const { return {}; }
  // The bytes that the machine and its cgroups could still give it. 0 if that is not known.
  virtual std::uint64_t spare_memory() const { return 0; }

  // What one of its threads, or the process itself, is called inside its container.
  virtual ThreadId inner_id(ThreadId thread) const { return thread; }

  // Null if there is none. Throws Error unless it is a regular file that this very process can have written.
  virtual std::unique_ptr<GrowingFile> follow_own_file(const std::string& /*path*/) const { return nullptr; }

  // The sockets at which it, or a process beside it, accepts connections.
  virtual std::vector<std::string> listening_paths() const { return {}; }
  // Throws Error unless this very process listens there.
  virtual std::unique_ptr<Connection> connect(const std::string& /*path*/) const { return nullptr; }

  // False if it is known only from the kernel's records, so that no runtime can be read.
  virtual bool can_be_read() const { return true; }

  // Whether it is known through ETW, which brings its runtime's events too. Each of those is given once.
  virtual bool is_traced() const { return false; }
  virtual std::vector<RuntimeEvent> take_runtime_events() const { return {}; }

  Feedback::ForProcess& feedback() const { return feedback_; }

 private:
  mutable Feedback::ForProcess feedback_;
};

using Processes = std::vector<std::shared_ptr<Process>>;

// Finds a process by its id, the id of one of its threads, or its name, and checks that it can be sampled.
// Several of one name are refused, unless `with_children` is set and one is the ancestor of the rest. Throws Error.
std::shared_ptr<Process> open_process(const std::string& id_or_name, bool with_children, bool needs_ptrace);

}  // namespace sampler::attach
