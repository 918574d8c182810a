#include "attach/code_history.h"

#include <algorithm>

namespace sampler::attach {
namespace {

// In readings.
constexpr std::uint64_t rapid_turns = 6;
constexpr std::uint64_t long_doubt = 200;

constexpr std::size_t most_mappings = 100'000;

}  // namespace

const CodeHistory::MappingHistory& CodeHistory::note_mapping(const Region& region) {
  MappingHistory mapping = {region.end, region.inode};
  auto other = mappings_.lower_bound(region.start);
  if (other != mappings_.begin() && std::prev(other)->second.end > region.start) --other;
  for (; other != mappings_.end() && other->first < region.end; other = mappings_.erase(other)) {
    const MappingHistory& earlier = other->second;
    const bool is_other_file = earlier.inode != region.inode;
    const bool is_rapid = earlier.taken_over_at != 0 && reading_ - earlier.taken_over_at < rapid_turns;
    mapping.taken_over_at = std::max(mapping.taken_over_at, is_other_file ? reading_ : earlier.taken_over_at);
    mapping.doubtful_until = std::max({mapping.doubtful_until, earlier.doubtful_until,
                                       is_other_file ? reading_ + (is_rapid ? long_doubt : 1) : 0});
  }
  doubt_until_ = std::max(doubt_until_, mapping.doubtful_until);
  return mappings_[region.start] = mapping;
}

MemoryMap CodeHistory::advance(const MemoryMap& before, const MemoryMap& after, bool is_late) {
  ++reading_;
  if (mappings_.size() > most_mappings) mappings_.clear();
  has_lost_code_ = std::ranges::any_of(before, [&](const Region& region) {
    if (!region.executable || region.inode == 0) return false;
    const Region* now = find_region(after, region.start);
    return now == nullptr || now->inode != region.inode;
  });
  for (const Region& region : after) {
    if (region.executable && region.inode != 0) note_mapping(region);
  }
  MemoryMap code = code_between(before, after);
  std::erase_if(code, [&](const Region& region) {
    const auto mapping = mappings_.find(region.start);
    if (mapping == mappings_.end()) return false;
    const bool took_turns =
        mapping->second.taken_over_at != 0 && reading_ - mapping->second.taken_over_at < long_doubt;
    return mapping->second.doubtful_until >= reading_ || (is_late && took_turns);
  });
  return code;
}

}  // namespace sampler::attach
