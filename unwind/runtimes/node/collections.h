#pragma once

#include <array>
#include <optional>

#include "attach/base/clock.h"
#include "attach/target/process.h"
#include "symbols/module.h"

namespace sampler::unwind::node {

// Finds a heap's count of full collections, the only ones that free or move functions and code. V8 publishes
// nothing of it, so the offsets come from the instructions of two of its functions.
struct CollectionCounter {
  std::uint64_t page_mask = 0;
  std::array<std::uint64_t, 2> to_heap{};  // the pointers that lead there from a page; the second may be 0
  std::uint64_t offset = 0;

  static std::optional<CollectionCounter> find(symbols::Module& engine);

  // Its address for the heap that has `object`, or 0.
  std::uint64_t address_for(const attach::Process& process, std::uint64_t object) const;
};

// One number for a heap and its count at this moment, or 0.
std::uint64_t era_at(const attach::Process& process, std::uint64_t counter);

// A moment in the life of a heap.
struct HeapEpoch {
  attach::Time time;
  std::uint64_t era = 0;  // 0 if it is not known

  // For an object that was read just before this moment, and has kept its fingerprint: whether it is what `sample`
  // had at that address. If a collection lies between the two, it may be a successor, or have a successor's parts.
  bool holds_for(const HeapEpoch& sample) const { return time <= sample.time || (era != 0 && era == sample.era); }
};

}  // namespace sampler::unwind::node
