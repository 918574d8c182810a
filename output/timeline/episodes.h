#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "output/profile/timeline.h"

namespace sampler::output {

// Anything briefer is no spike.
constexpr Nanoseconds briefest_spike = 50 * millisecond;

// The evidence that a spike needs, as the logarithm of how much likelier it is than chance. Each moment and each
// function is another try, so it is high.
constexpr double least_evidence = 18;

// How far a scan has come, in time that counts and in samples.
struct Position {
  double time = 0;
  double samples = 0;
};

// Some slices of one kind. Those that follow each other closely are a run, and are no independent draws.
struct Amount {
  double weight = 0;
  double samples = 0;
  double squares = 0;  // of the samples of each run

  // The samples in the run that a sample is typically in.
  double run_length() const { return samples > 0 ? std::max(squares / samples, 1.0) : 1; }
  Amount operator+(const Amount& more) const {
    return {weight + more.weight, samples + more.samples, squares + more.squares};
  }
  Amount operator-(const Amount& less) const {
    return {weight - less.weight, samples - less.samples, squares - less.squares};
  }
};

// A stretch in which some kind of slice is dense.
struct Episode : Span {
  Index thread = 0;
  Position from;
  Position to;
  Amount amount;

  double width() const { return to.time - from.time; }
  double density() const { return width() > 0 ? amount.weight / width() : 0; }
};

// Is given the slices of one kind in order, and finds the stretches in which their weight most exceeds `level`
// times the time that passes. It takes one step for each of those slices, and none for those between them.
class EpisodeScanner {
 public:
  EpisodeScanner() = default;
  EpisodeScanner(Index thread, double level) : thread_(thread), level_(level) {}

  // The slice lies between those positions. Adds to `found` any episode that has ended before it.
  void add(const Slice& slice, const Position& from, const Position& to, std::vector<Episode>& found);
  void finish(std::vector<Episode>& found);

  const Amount& total() const { return total_; }

 private:
  Index thread_ = 0;
  double level_ = 0;
  Amount total_;
  double run_ = 0;      // its samples so far
  double reached_ = 0;  // as a position
  std::optional<Episode> open_;
  Episode best_;  // the part of that with the highest score
  double best_score_ = 0;
};

// Those that stand out, the longest first. The others are routine: with those of a like length, they come often or
// take much of the `recorded` time. Episodes of several threads at one time count as one.
std::vector<Episode> exceptional(std::vector<Episode> episodes, Nanoseconds recorded);

}  // namespace sampler::output
