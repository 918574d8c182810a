#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "attach/base/byte_reader.h"
#include "attach/linux/process/linux_process.h"
#include "attach/linux/ptrace/note_taker.h"
#include "attach/target/memory_map.h"
#include "attach/target/snapshot.h"
#include "attach/target/thread.h"

namespace sampler::attach {

// Copies stacks into a buffer of its own, so that nothing is allocated while a thread is held.
class StackCopier {
 public:
  StackCopier();

  // Copies from `sp` towards the stack's end. Inside a handler on an alternate signal stack, also copies the stack
  // that the signal interrupted.
  void copy(const LinuxProcess& process, ThreadId thread, std::uint64_t sp, const MemoryMap& map,
            const Feedback::ForThread& feedback);

  // What the last `copy` read.
  std::vector<StackPiece> pieces() const;
  // Of that, the current stack from `sp` up.
  Bytes above(std::uint64_t sp) const { return slice(pieces_[0].bytes, sp - pieces_[0].address); }

  NoteTaker notes;

 private:
  struct Piece {
    std::uint64_t address = 0;
    std::span<std::uint8_t> bytes;
    std::uint64_t region_end = 0;
  };

  Piece copy_piece(std::size_t index, const LinuxProcess& process, ThreadId thread, std::uint64_t sp,
                   const MemoryMap& map, const Feedback::ForThread& feedback);

  std::unique_ptr<std::uint8_t[]> buffer_;  // NOLINT(*-avoid-c-arrays): a vector would touch every page
  std::array<Piece, 2> pieces_;
};

constexpr std::uint64_t slack_above_root = 512;

// Where a copy from `sp` may end because earlier walks found the outermost frame below that; else UINT64_MAX.
std::uint64_t useful_end(std::uint64_t sp, const MemoryMap& map, const Feedback::ForThread& feedback);

// Where a walk from `sp` is likely to end. 0 unless that lies in a region that holds one stack and nothing else.
std::uint64_t likely_stack_end(std::uint64_t sp, const MemoryMap& map, const Feedback::ForThread& feedback);

// False if a walk is likely to need more than this copy, which a perf event made.
bool may_be_whole(const StackPiece& copy, const MemoryMap& map, const Feedback::ForThread& feedback);

// The sp that a signal interrupted, if `stack`, copied from `address`, is an alternate signal stack.
std::optional<std::uint64_t> find_interrupted_sp(std::uint64_t address, std::span<const std::uint8_t> stack);

}  // namespace sampler::attach
