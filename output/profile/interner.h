#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "output/profile/profile.h"

namespace sampler::output {

template <typename... Parts>
std::size_t hash_of(const Parts&... parts) {
  std::size_t hash = 0;
  ((hash = hash * 0x9e3779b97f4a7c15U + std::hash<Parts>()(parts)), ...);
  return hash;
}

struct PartHash {
  std::size_t operator()(std::string_view text) const { return hash_of(text); }
  std::size_t operator()(const Mapping& mapping) const { return hash_of(mapping.path, mapping.start); }
  std::size_t operator()(const Function& function) const {
    return hash_of(function.name, function.system_name, function.file, function.start_line);
  }
  std::size_t operator()(const Location& location) const {
    std::size_t hash = hash_of(location.mapping, location.address);
    for (const Line& line : location.lines) hash = hash_of(hash, line.function, line.number);
    return hash;
  }
  std::size_t operator()(const Labels& labels) const {
    std::size_t hash = 0;
    for (const auto& [key, value] : labels) hash = hash_of(hash, key, value);
    return hash;
  }
};

// A list that holds each item once, in the order of first sight.
template <typename Item, typename Hash = PartHash, typename Equal = std::equal_to<>>
class Interner {
 public:
  template <typename Like = Item>
  Index add(Like&& item) {
    const std::size_t hash = Hash()(item);
    for (auto [known, end] = by_hash_.equal_range(hash); known != end; ++known) {
      if (Equal()(items_[known->second], item)) return known->second;
    }
    items_.emplace_back(std::forward<Like>(item));
    return by_hash_.emplace(hash, static_cast<Index>(items_.size() - 1))->second;
  }

  const std::vector<Item>& items() const { return items_; }
  // Only for what takes no part in the comparison.
  Item& operator[](Index index) { return items_[index]; }

  std::vector<Item> take() {
    by_hash_ = {};
    return std::exchange(items_, {});
  }

 private:
  std::vector<Item> items_;
  std::unordered_multimap<std::size_t, Index> by_hash_;
};

}  // namespace sampler::output
