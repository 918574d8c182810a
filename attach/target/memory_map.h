#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "attach/target/image.h"

namespace sampler::attach {

// One mapping of the target. `path` is the target's own text, and empty for anonymous memory.
struct Region {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  bool readable = false;
  bool executable = false;
  bool deleted = false;
  std::string path;
  std::optional<Image> image;  // if it is a whole PE file, as Windows loads one
  bool is_shared_data = false;
  bool is_shared_code = false;  // that a JIT has generated

  bool contains(std::uint64_t address) const { return address >= start && address < end; }
  bool operator==(const Region&) const = default;
};

// Regions in address order, none overlapping.
using MemoryMap = std::vector<Region>;

// The region that holds `address`, else the first one above it, else `map.end()`.
MemoryMap::const_iterator region_at_or_above(const MemoryMap& map, std::uint64_t address);

const Region* find_region(const MemoryMap& map, std::uint64_t address);

// Adds a new mapping, which takes the place of all that it overlaps.
void map_over(MemoryMap& map, const Region& region);
bool replaces_code(const MemoryMap& map, const Region& region);

// The code that can be trusted for a sample taken between two readings of a map. An address that held one file
// before and another after is left out, as either name might be false.
MemoryMap code_between(const MemoryMap& before, const MemoryMap& after);

}  // namespace sampler::attach
