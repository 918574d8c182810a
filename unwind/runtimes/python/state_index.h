#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "unwind/runtimes/python/layout.h"

namespace sampler::unwind::python {

// Where the thread states of all interpreters were when last listed. One thread lists them, which takes a read for
// each, so that the one that holds a thread need not. An answer is only a hint.
class StateIndex {
 public:
  explicit StateIndex(const Layout& layout) : layout_(layout) {}

  // False if the same states are there as before, and the same of them run code.
  bool refresh(const attach::Process& process);

  // Both fill the start of `room` with the addresses of states, return that part, and allocate nothing.
  std::span<std::uint64_t> find_by_id(std::uint64_t thread, std::span<std::uint64_t> room) const;
  // Those whose newest call lay nearest to `sp`, on either side.
  std::span<std::uint64_t> find_by_stack(std::uint64_t sp, std::span<std::uint64_t> room) const;

 private:
  struct Entry {
    std::uint64_t key = 0;
    std::uint64_t state = 0;
    bool runs_code = true;

    auto operator<=>(const Entry&) const = default;
  };

  Layout layout_;
  mutable std::mutex mutex_;
  std::vector<Entry> by_id_;
  std::vector<Entry> by_stack_;
};

}  // namespace sampler::unwind::python
