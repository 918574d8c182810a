#pragma once

#include <cstdint>
#include <vector>

namespace sampler::output {

using Index = std::uint32_t;
using Weight = std::int64_t;
using Nanoseconds = std::int64_t;

constexpr Nanoseconds millisecond = 1'000'000;
constexpr Nanoseconds one_second = 1000 * millisecond;

// So that no sum of two times overflows.
constexpr Nanoseconds latest_time = INT64_MAX / 2;

constexpr double in_seconds(Nanoseconds time) { return static_cast<double>(time) / one_second; }

// A stretch of time, counted from `Profile::started`.
struct Span {
  Nanoseconds start = 0;
  Nanoseconds end = 0;

  Nanoseconds length() const { return end - start; }
  bool operator==(const Span&) const = default;
};

Nanoseconds overlap(const Span& a, const Span& b);

// In order, with those joined that overlap or are at most `gap` apart.
std::vector<Span> joined(std::vector<Span> spans, Nanoseconds gap = 0);

// Some of a stack's samples, and when they were taken. A running thread has a slice for each sample, which ends at
// the moment of that sample. A blocked thread has one for each wait. The weight is spread evenly over the span,
// which may be empty.
struct Slice : Span {
  Weight weight = 0;
  Index stack = 0;
  std::uint32_t samples = 0;

  bool operator==(const Slice&) const = default;
};

// The part of a slice that lies in `span`. The parts in adjoining spans add up to the whole.
Slice part_in(const Slice& slice, const Span& span);

// When the samples of a profile were taken. The slices of each stack add up to exactly its samples and its weight.
struct Timeline {
  // The budget. Past it, time gets coarser.
  static constexpr std::size_t most_slices = 2'000'000;

  Nanoseconds step = 1;        // times are stored as multiples of this
  Nanoseconds grain = 0;       // unless 0, the slices of a stack that began within this time may have been joined
  bool has_holes = false;      // a filter has dropped some of a thread's stacks, so a gap need not be idle time
  std::vector<Span> recorded;  // in order, and never empty; nothing is known of the time between them
  std::vector<Slice> slices;   // by their start

  Span extent() const { return {recorded.front().start, recorded.back().end}; }
  // How much of the span was recorded.
  Nanoseconds recorded_in(const Span& span) const;
  void sort();
  // Counts all times from that much later.
  void move_origin(Nanoseconds later);
  // Makes times and weights multiples of `step`. The last slice of each stack takes what is left of its weight.
  void round();

  bool operator==(const Timeline&) const = default;
};

// Keeps a growing list of slices within a budget, by joining those of the same stack that are close in time.
class SliceBudget {
 public:
  explicit SliceBudget(std::size_t most = Timeline::most_slices) : most_(most), next_(most) {}

  // Raises `grain` as far as it takes. True if it has joined any, and the slices are then in no order.
  bool enforce(std::vector<Slice>& slices, Nanoseconds& grain);

 private:
  std::size_t most_;
  std::size_t next_;  // more than that only if there are very many stacks, as each needs a slice
};

}  // namespace sampler::output
