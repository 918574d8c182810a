#include "attach/linux/ptrace/stack_copier.h"

#include <ucontext.h>

#include <algorithm>
#include <cstring>

#include "attach/linux/kernel/cpu.h"

namespace sampler::attach {
namespace {

// A leaf function may keep data below sp, and rules in an epilogue name slots that were already popped.
constexpr std::uint64_t red_zone = 128;
constexpr std::uint64_t piece_capacity = max_stack_bytes + red_zone;

struct Extent {
  std::uint64_t copy_end = 0;
  std::uint64_t region_end = 0;
  bool may_be_file = false;
};

// A region that holds one stack and nothing else: the main thread's, or one that lies on a guard page.
bool is_dedicated_stack(const MemoryMap& map, MemoryMap::const_iterator region) {
  constexpr std::uint64_t largest_guard = 1U << 20;
  if (region->path == "[stack]") return true;
  if (region == map.begin()) return false;
  const Region& below = *std::prev(region);
  return below.end == region->start && !below.readable && below.end - below.start <= largest_guard;
}

// The main stack may have grown since the map was read.
bool holds_stack_at(const MemoryMap& map, MemoryMap::const_iterator region, std::uint64_t sp) {
  return region != map.end() && (region->contains(sp) || region->path == "[stack]");
}

const Region* find_dedicated_stack(const MemoryMap& map, std::uint64_t sp) {
  const auto region = region_at_or_above(map, sp);
  return holds_stack_at(map, region, sp) && is_dedicated_stack(map, region) ? &*region : nullptr;
}

Extent extent_to_copy(std::uint64_t sp, const MemoryMap& map, const Feedback::ForThread& feedback) {
  const auto region = region_at_or_above(map, sp);
  const bool known = holds_stack_at(map, region, sp) && region->readable;
  // A new stack ends below what was there before.
  const bool has_neighbour = region != map.end() && region->start > sp;
  const std::uint64_t region_end =
      known ? region->end : std::min(sp + max_stack_bytes, has_neighbour ? region->start : UINT64_MAX);
  std::uint64_t end = sp + feedback.reach();
  if (known && is_dedicated_stack(map, region)) {
    // A heap or a pool of stacks can lie on a guard page too, so only a little is copied on trust.
    constexpr std::uint64_t usual_stack = 256U << 10;
    const bool is_trusted = feedback.root() > sp || region->path == "[stack]" || region_end - sp <= usual_stack;
    if (is_trusted) end = useful_end(sp, map, feedback);
  }
  return {std::min({end, region_end, sp + max_stack_bytes}), region_end, !known || region->inode != 0};
}

}  // namespace

// Above the outermost frame lie the environment or thread-local data, which can be large.
std::uint64_t useful_end(std::uint64_t sp, const MemoryMap& map, const Feedback::ForThread& feedback) {
  return feedback.root() > sp && find_dedicated_stack(map, sp) != nullptr ? feedback.root() + slack_above_root
                                                                          : UINT64_MAX;
}

StackCopier::StackCopier() : buffer_(new std::uint8_t[std::tuple_size_v<decltype(pieces_)> * piece_capacity]) {}

StackCopier::Piece StackCopier::copy_piece(std::size_t index, const LinuxProcess& process, ThreadId thread,
                                           std::uint64_t sp, const MemoryMap& map,
                                           const Feedback::ForThread& feedback) {
  if (sp < red_zone || sp > UINT64_MAX - max_stack_bytes) return {};
  const Extent extent = extent_to_copy(sp, map, feedback);
  std::uint8_t* into = buffer_.get() + index * piece_capacity;
  // At the very bottom of a stack the red zone is not mapped.
  for (const std::uint64_t start : {sp - red_zone, sp}) {
    const std::size_t size =
        process.memory().read_stack(thread, start, {into, extent.copy_end - start}, extent.may_be_file);
    if (size > 0) return {start, {into, size}, extent.region_end};
  }
  return {};
}

void StackCopier::copy(const LinuxProcess& process, ThreadId thread, std::uint64_t sp, const MemoryMap& map,
                       const Feedback::ForThread& feedback) {
  pieces_[0] = copy_piece(0, process, thread, sp, map, feedback);
  const auto interrupted = find_interrupted_sp(pieces_[0].address, pieces_[0].bytes);
  pieces_[1] = interrupted ? copy_piece(1, process, thread, *interrupted, map, feedback) : Piece();
}

std::vector<StackPiece> StackCopier::pieces() const {
  std::vector<StackPiece> copies;
  for (const Piece& piece : pieces_) {
    if (!piece.bytes.empty())
      copies.push_back({piece.address, {piece.bytes.begin(), piece.bytes.end()}, piece.region_end});
  }
  return copies;
}

std::uint64_t likely_stack_end(std::uint64_t sp, const MemoryMap& map, const Feedback::ForThread& feedback) {
  const Region* region = find_dedicated_stack(map, sp);
  if (region == nullptr) return 0;
  return feedback.root() > sp ? std::min(feedback.root(), region->end) : region->end;
}

bool may_be_whole(const StackPiece& copy, const MemoryMap& map, const Feedback::ForThread& feedback) {
  // A shorter copy ended at a page that was never touched, such as the gap below a program's arguments. So may one
  // that BPF has made longer.
  const bool is_full =
      copy.bytes.size() <= max_event_stack_bytes && copy.bytes.size() > max_event_stack_bytes - 2048;
  return !is_full || copy.end() >= likely_stack_end(copy.address, map, feedback);
}

// The kernel leaves a ucontext on the alternate stack that gives that stack's bounds and the interrupted registers.
// A stale one costs a needless copy and no more: the walk crosses only where the unwind rules lead it.
std::optional<std::uint64_t> find_interrupted_sp(std::uint64_t address, std::span<const std::uint8_t> stack) {
  constexpr std::size_t alignment = 16;
  constexpr std::size_t deepest_handler = 256U << 10;
  const ContextLayout layout = context_layout();
  const std::size_t context_size = layout.mark + sizeof(std::uint64_t);
  const auto word = [&](std::size_t offset) {
    std::uint64_t value = 0;
    std::memcpy(&value, stack.data() + offset, sizeof value);
    return value;
  };

  std::optional<std::uint64_t> found;
  std::size_t end = std::min(stack.size(), deepest_handler);
  for (std::size_t at = (alignment - address % alignment) % alignment; at + context_size <= end; at += alignment) {
    if ((word(at + layout.mark) & 0xffff) != layout.mark_value) continue;
    const std::uint64_t base = word(at + offsetof(ucontext_t, uc_stack.ss_sp));
    const std::uint64_t size = word(at + offsetof(ucontext_t, uc_stack.ss_size));
    const std::uint64_t sp = word(at + layout.sp);
    const auto is_on_it = [&](std::uint64_t place) { return place - base < size; };
    if (!is_on_it(address + red_zone) || !is_on_it(address + at) || is_on_it(sp)) continue;
    found = sp;
    end = std::min<std::uint64_t>(end, base + size - address);
  }
  return found;
}

}  // namespace sampler::attach
