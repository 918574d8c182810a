#include "attach/code_history.h"

#include <algorithm>

namespace sampler::attach {
namespace {

// In readings.
constexpr std::uint64_t rapid_turns = 6;
constexpr std::uint64_t long_doubt = 200;

constexpr std::size_t most_mappings = 100'000;

// On some file systems events give a file another inode than the map does.
bool was_displaced(const Region& code, std::span<const Region> news) {
  return code.inode != 0 && std::ranges::any_of(news, [&](const Region& other) {
           return other.start < code.end && code.start < other.end && other.inode != 0 &&
                  other.inode != code.inode && other.path != code.path;
         });
}

}  // namespace

void CodeHistory::note_mapping(const Region& region, Time now) {
  MappingHistory mapping = {.end = region.end, .inode = region.inode, .first_seen = now, .last_seen = now};
  auto other = mappings_.lower_bound(region.start);
  if (other != mappings_.begin() && std::prev(other)->second.end > region.start) --other;
  for (; other != mappings_.end() && other->first < region.end; other = mappings_.erase(other)) {
    const MappingHistory& earlier = other->second;
    const bool is_other_file = earlier.inode != region.inode;
    const bool is_rapid = earlier.taken_over_at != 0 && reading_ - earlier.taken_over_at < rapid_turns;
    if (!is_other_file) mapping.first_seen = std::min(mapping.first_seen, earlier.first_seen);
    mapping.shortest_turn = std::min({mapping.shortest_turn, earlier.shortest_turn,
                                      is_other_file ? earlier.last_seen - earlier.first_seen : Duration::max()});
    mapping.taken_over_at = std::max(mapping.taken_over_at, is_other_file ? reading_ : earlier.taken_over_at);
    mapping.doubtful_until = std::max({mapping.doubtful_until, earlier.doubtful_until,
                                       is_other_file ? reading_ + (is_rapid ? long_doubt : 1) : 0});
  }
  doubt_until_ = std::max(doubt_until_, mapping.doubtful_until);
  mappings_[region.start] = mapping;
}

// The news can come one reading before the samples from that turn.
void CodeHistory::note_missed_turn(const Region& region) {
  if (const auto mapping = mappings_.find(region.start); mapping != mappings_.end())
    mapping->second.doubtful_until = std::max(mapping->second.doubtful_until, reading_ + 1);
  doubt_until_ = std::max(doubt_until_, reading_ + 1);
  has_lost_code_ = true;
}

MemoryMap CodeHistory::advance(const MemoryMap& before, const MemoryMap& after, bool is_late, Time now,
                               std::span<const Region> news) {
  ++reading_;
  const Duration gap = now - last_time_;
  // Readings that showed no change have seen these too.
  for (const Region& region : before) {
    const auto mapping = region.executable ? mappings_.find(region.start) : mappings_.end();
    if (mapping != mappings_.end() && mapping->second.inode == region.inode) mapping->second.last_seen = last_time_;
  }
  last_time_ = now;
  if (mappings_.size() > most_mappings) mappings_.clear();
  has_lost_code_ = std::ranges::any_of(before, [&](const Region& region) {
    if (!region.executable || region.inode == 0) return false;
    const Region* successor = find_region(after, region.start);
    return successor == nullptr || successor->inode != region.inode;
  });
  for (const Region& region : after) {
    if (region.executable && region.inode != 0) note_mapping(region, now);
  }
  MemoryMap code = code_between(before, after);
  std::erase_if(code, [&](const Region& region) {
    if (was_displaced(region, news)) {
      note_missed_turn(region);
      return true;
    }
    const auto mapping = mappings_.find(region.start);
    if (mapping == mappings_.end()) return false;
    const bool took_turns =
        mapping->second.taken_over_at != 0 && reading_ - mapping->second.taken_over_at < long_doubt;
    const bool may_have_missed_turn = is_late && took_turns && gap >= mapping->second.shortest_turn / 8;
    return mapping->second.doubtful_until >= reading_ || may_have_missed_turn;
  });
  return code;
}

}  // namespace sampler::attach
