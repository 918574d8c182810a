#include "attach/code_history.h"

#include <algorithm>

namespace sampler::attach {
namespace {

// In readings.
constexpr std::uint64_t rapid_turns = 6;
constexpr std::uint64_t long_doubt = 200;

constexpr std::size_t most_tenancies = 100'000;

}  // namespace

const CodeHistory::Tenancy& CodeHistory::note_tenant(const Region& region) {
  Tenancy tenancy = {region.end, region.inode};
  auto other = tenancies_.lower_bound(region.start);
  if (other != tenancies_.begin() && std::prev(other)->second.end > region.start) --other;
  for (; other != tenancies_.end() && other->first < region.end; other = tenancies_.erase(other)) {
    const Tenancy& earlier = other->second;
    const bool is_other_file = earlier.inode != region.inode;
    const bool is_rapid = earlier.taken_over_at != 0 && reading_ - earlier.taken_over_at < rapid_turns;
    tenancy.taken_over_at = std::max(tenancy.taken_over_at, is_other_file ? reading_ : earlier.taken_over_at);
    tenancy.doubtful_until = std::max({tenancy.doubtful_until, earlier.doubtful_until,
                                       is_other_file ? reading_ + (is_rapid ? long_doubt : 1) : 0});
  }
  doubt_until_ = std::max(doubt_until_, tenancy.doubtful_until);
  return tenancies_[region.start] = tenancy;
}

MemoryMap CodeHistory::advance(const MemoryMap& before, const MemoryMap& after, bool is_late) {
  ++reading_;
  if (tenancies_.size() > most_tenancies) tenancies_.clear();
  has_lost_code_ = std::ranges::any_of(before, [&](const Region& region) {
    if (!region.executable || region.inode == 0) return false;
    const Region* now = find_region(after, region.start);
    return now == nullptr || now->inode != region.inode;
  });
  for (const Region& region : after) {
    if (region.executable && region.inode != 0) note_tenant(region);
  }
  MemoryMap code = code_between(before, after);
  std::erase_if(code, [&](const Region& region) {
    const auto tenancy = tenancies_.find(region.start);
    if (tenancy == tenancies_.end()) return false;
    const bool took_turns =
        tenancy->second.taken_over_at != 0 && reading_ - tenancy->second.taken_over_at < long_doubt;
    return tenancy->second.doubtful_until >= reading_ || (is_late && took_turns);
  });
  return code;
}

}  // namespace sampler::attach
