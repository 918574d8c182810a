#pragma once

#include <map>

#include "attach/base/clock.h"
#include "symbols/address_range.h"

namespace sampler::symbols {

// What lies at each address of generated code, and what lay there before.
template <typename Code>
class CodeTable {
 public:
  static constexpr std::size_t most_retired = 100'000;

  struct Entry : AddressRange {
    attach::Time since;
    attach::Time until;
    Code code;
  };

  // Whatever it overlaps ends then.
  Entry& add(AddressRange range, attach::Time since, Code code) {
    retire(range, since);
    return live_.insert_or_assign(range.start, Entry{range, since, attach::Time::max(), std::move(code)})
        .first->second;
  }

  // Ends all that overlaps `range`. False if there was nothing.
  bool retire(AddressRange range, attach::Time until) {
    const std::size_t size = live_.size();
    const Entry* first = latest(range.start);
    for (auto next = live_.lower_bound(first != nullptr ? first->start : range.start);
         next != live_.end() && next->first < range.end;) {
      Entry& entry = next->second;
      entry.until = until;
      if (entry.since < until && retired_.size() < most_retired) {
        longest_retired_ = std::max(longest_retired_, entry.end - entry.start);
        retired_.emplace(next->first, std::move(entry));
      }
      next = live_.erase(next);
    }
    return live_.size() < size;
  }

  Entry* latest(std::uint64_t address) {
    const auto above = live_.upper_bound(address);
    return above != live_.begin() && std::prev(above)->second.contains(address) ? &std::prev(above)->second
                                                                                : nullptr;
  }

  Entry* find(std::uint64_t address, attach::Time time) {
    Entry* found = latest(address);
    if (found != nullptr && found->since > time) found = nullptr;
    if (found != nullptr && found->since != attach::Time::min()) return found;
    // Of several whose start is not known, it was the one that ended first.
    for (auto next = retired_.lower_bound(address - std::min(address, longest_retired_));
         next != retired_.end() && next->first <= address; ++next) {
      Entry& entry = next->second;
      if (entry.contains(address) && entry.since <= time && time < entry.until &&
          (found == nullptr || entry.until < found->until))
        found = &entry;
    }
    return found;
  }

  // Nothing from before `time` will be asked for.
  void forget_before(attach::Time time) {
    std::erase_if(retired_, [&](const auto& entry) { return entry.second.until < time; });
  }

  std::size_t size() const { return live_.size(); }

  template <typename Predicate>
  void drop_if(const Predicate& is_unwanted) {
    std::erase_if(live_, [&](const auto& entry) { return is_unwanted(entry.second); });
  }

 private:
  std::map<std::uint64_t, Entry> live_;
  std::multimap<std::uint64_t, Entry> retired_;
  std::uint64_t longest_retired_ = 0;
};

}  // namespace sampler::symbols
