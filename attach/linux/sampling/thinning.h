#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "attach/target/snapshot.h"

namespace sampler::attach {

// Events that have a short period give more snapshots than were asked for. Of those that cover this much time, this
// keeps one for each `period`, or one at least. Each has the same chance.
inline void thin_out(std::vector<Snapshot>& snapshots, Duration covered, Duration period,
                     std::minstd_rand& random) {
  const auto wanted = static_cast<std::size_t>(std::max<Duration::rep>((covered + period / 2) / period, 1));
  if (4 * wanted >= 3 * snapshots.size() || 4 * covered >= 3 * period * std::ssize(snapshots)) return;
  const std::size_t offset = std::uniform_int_distribution<std::size_t>(0, snapshots.size() - 1)(random);
  for (std::size_t kept = 0; kept < wanted; ++kept)
    std::swap(snapshots[kept], snapshots[(kept * snapshots.size() + offset) / wanted]);
  snapshots.resize(wanted);
}

}  // namespace sampler::attach
