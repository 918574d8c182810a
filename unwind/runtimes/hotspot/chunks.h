#pragma once

#include "unwind/runtimes/hotspot/heap.h"

namespace sampler::unwind::hotspot {

// Copies the frames of a virtual thread that are frozen in stack chunks on the heap. Once made, it allocates
// nothing and any thread may call it.
class Chunks {
 public:
  // None if this VM has no virtual threads, or their classes are not as expected.
  static std::optional<Chunks> find(Heap& heap);

  // Writes, for each chunk from the newest on, a count of words and those words. They start with the saved rbp and
  // the pc of its top frame. Returns how many it has written in all; none if they do not fit or make no sense.
  std::optional<std::size_t> copy(std::uint64_t thread, std::span<std::uint64_t> room) const {
    return copy_continuation(references_.in_field(thread + continuation_), room);
  }
  // The same for the innermost continuation that a platform thread runs.
  std::optional<std::size_t> copy_carried(std::uint64_t carrier, std::span<std::uint64_t> room) const {
    return copy_continuation(references_.in_field(carrier + carried_), room);
  }

  const References& references() const { return references_; }

 private:
  explicit Chunks(const Heap& heap) : process_(heap.process()), references_(heap.references()) {}

  std::optional<std::size_t> copy_continuation(std::uint64_t continuation, std::span<std::uint64_t> room) const;

  const attach::Process& process_;
  References references_;
  std::uint32_t continuation_ = 0;  // in a virtual thread
  std::uint32_t carried_ = 0;       // in a platform thread
  std::uint32_t tail_ = 0;          // in a continuation
  // In a chunk. Before JDK 23 it has the size of its last frame's arguments in place of where its frames end.
  std::uint32_t parent_ = 0, size_ = 0, sp_ = 0, bottom_ = 0, arguments_ = 0, stack_ = 0;
};

}  // namespace sampler::unwind::hotspot
