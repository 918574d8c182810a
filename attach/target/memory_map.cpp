#include "attach/target/memory_map.h"

#include <algorithm>

namespace sampler::attach {
namespace {

// True if both show the same bytes wherever they overlap, as after a region was split or grown.
bool same_contents(const Region& a, const Region& b) {
  if (a.device != b.device || a.inode != b.inode) return false;
  return a.inode == 0 || a.start - a.file_offset == b.start - b.file_offset;
}

enum class Overlap { none, same_code, other_code };

Overlap overlap_with(const MemoryMap& map, const Region& region) {
  Overlap found = Overlap::none;
  for (auto other = region_at_or_above(map, region.start); other != map.end() && other->start < region.end;
       ++other) {
    if (!other->executable) continue;
    if (!same_contents(region, *other)) return Overlap::other_code;
    found = Overlap::same_code;
  }
  return found;
}

}  // namespace

MemoryMap::const_iterator region_at_or_above(const MemoryMap& map, std::uint64_t address) {
  return std::ranges::upper_bound(map, address, {}, &Region::end);
}

const Region* find_region(const MemoryMap& map, std::uint64_t address) {
  const auto region = region_at_or_above(map, address);
  return region != map.end() && region->contains(address) ? &*region : nullptr;
}

void map_over(MemoryMap& map, const Region& region) {
  const auto first = region_at_or_above(map, region.start);
  const auto last = std::find_if(first, map.cend(), [&](const Region& other) { return other.start >= region.end; });
  MemoryMap pieces = {region};
  if (first != last && first->start < region.start) pieces.insert(pieces.begin(), *first)->end = region.start;
  if (first != last && std::prev(last)->end > region.end) {
    Region& rest = pieces.emplace_back(*std::prev(last));
    if (rest.inode != 0) rest.file_offset += region.end - rest.start;
    rest.start = region.end;
  }
  map.insert(map.erase(first, last), pieces.begin(), pieces.end());
}

bool replaces_code(const MemoryMap& map, const Region& region) {
  return overlap_with(map, region) == Overlap::other_code;
}

MemoryMap code_between(const MemoryMap& before, const MemoryMap& after) {
  MemoryMap code;
  for (const Region& region : after) {
    if (region.executable && overlap_with(before, region) != Overlap::other_code) code.push_back(region);
  }
  for (const Region& region : before) {
    if (region.executable && overlap_with(after, region) == Overlap::none) code.push_back(region);
  }
  std::ranges::sort(code, {}, &Region::start);
  return code;
}

}  // namespace sampler::attach
