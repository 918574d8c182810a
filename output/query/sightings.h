#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "output/profile/profile.h"

namespace sampler::output {

// Of a comparison, which has no more than this many.
using RunSet = std::bitset<500>;

// One way in which a name appears in a profile. A function has several if it was compiled twice, inlined into two
// modules, has lines in several files, or has parts with no lines.
struct Sighting {
  static constexpr std::uint8_t in_base = 1;
  static constexpr std::uint8_t in_new = 2;

  std::string_view module;  // of managed code, the assembly: where a JIT put it says nothing
  std::string_view file;
  std::uint32_t start_line = 0;
  bool is_managed = false;
  std::uint8_t sides = 0;  // of a comparison
  RunSet runs;

  std::string_view path() const { return file.empty() ? module : file; }
};

// The last `count` parts of a path.
std::string_view tail_of_path(std::string_view path, std::size_t count);

// For each sighting of one name, the first that is of the same function.
std::vector<Index> match_sightings(std::span<const Sighting> sightings);

}  // namespace sampler::output
