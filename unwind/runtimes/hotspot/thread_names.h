#pragma once

#include "unwind/runtimes/hotspot/layout.h"

namespace sampler::unwind::hotspot {

// Reads names from `java.lang.Thread` objects. The VM does not publish their fields, so those are found by looking
// for the name of a thread that every VM has.
class ThreadNames {
 public:
  ThreadNames(const attach::Process& process, const Layout& layout) : process_(process), layout_(layout) {}

  // Empty if it is not known. `start` is what the system has of that name, if the thread has set it.
  std::string name_of(attach::ThreadId inner_id, std::string_view start);

 private:
  struct Path {
    bool is_compressed = true;
    std::uint64_t name = 0;    // in a thread
    std::uint64_t value = 0;   // in a string
    std::uint64_t length = 0;  // in an array
    std::uint64_t letters = 0;
  };

  std::vector<std::uint64_t> list_threads() const;
  std::uint64_t object_of(std::uint64_t thread) const;
  std::uint64_t reference_at(std::uint64_t address, bool is_compressed) const;
  std::optional<Path> find_path(std::uint64_t object, bool is_compressed) const;
  std::vector<std::uint8_t> letters_of(std::uint64_t thread) const;

  const attach::Process& process_;
  const Layout& layout_;
  std::optional<Path> path_;
  int tries_left_ = 8;
};

}  // namespace sampler::unwind::hotspot
