#pragma once

#include <algorithm>

#include "output/profile/profile.h"

namespace sampler::output {

// A sum of stacks, with what is needed to tell how much of it is chance.
struct Tally {
  double weight = 0;
  double samples = 0;
  double squares = 0;  // of each sample's weight
  double drift = 0;    // by how much the machine may have moved the weight; see gate/drift.h

  Tally() = default;
  explicit Tally(const Stack& stack)
      : weight(static_cast<double>(stack.weight)),
        samples(static_cast<double>(stack.samples)),
        squares(samples > 0 ? weight * weight / samples : 0) {}

  Tally& operator+=(const Tally& other) {
    weight += other.weight;
    samples += other.samples;
    squares += other.squares;
    drift += other.drift;
    return *this;
  }
};

inline double share_of(const Tally& part, const Tally& all) {
  return all.weight > 0 ? part.weight / all.weight : 0;
}

// The binomial variance of that share, for samples of unequal weight. Two samples are added on each side (Agresti
// and Coull), or a share of 0 or 1 from a few samples would look exact.
inline double share_variance(const Tally& part, const Tally& all) {
  if (all.weight <= 0) return 0.25;
  const double one = std::max(all.squares / all.weight, all.weight / std::max(all.samples, 1.0));
  const double whole = all.weight + 4 * one;
  const double share = (part.weight + 2 * one) / whole;
  const double inside = part.squares + 2 * one * one;
  const double outside = std::max(all.squares - part.squares, 0.0) + 2 * one * one;
  return ((1 - share) * (1 - share) * inside + share * share * outside) / (whole * whole);
}

}  // namespace sampler::output
