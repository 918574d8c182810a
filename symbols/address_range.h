#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <vector>

namespace sampler::symbols {

struct AddressRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;

  bool contains(std::uint64_t address) const { return address >= start && address < end; }
};

template <typename Item>
void sort_by_start(std::vector<Item>& items) {
  std::stable_sort(items.begin(), items.end(), [](const Item& a, const Item& b) { return a.start < b.start; });
}

// Of items in order of their `start`, the first that starts above `address`.
template <typename Item>
auto first_above(const std::vector<Item>& items, std::uint64_t address) {
  return std::partition_point(items.begin(), items.end(), [&](const Item& item) { return item.start <= address; });
}

// Of the numbers below `size`, how many there are before `holds` turns false for good. A binary search.
template <typename Holds>
std::uint64_t count_while(std::uint64_t size, const Holds& holds) {
  std::uint64_t low = 0;
  for (std::uint64_t high = size; low < high;) {
    const std::uint64_t middle = low + (high - low) / 2;
    if (holds(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Of ranges in order that do not overlap, the one that holds `address`.
template <typename Item>
const Item* find_holder(const std::vector<Item>& items, std::uint64_t address) {
  const auto above = first_above(items, address);
  return above != items.begin() && address < std::prev(above)->end ? &*std::prev(above) : nullptr;
}

}  // namespace sampler::symbols
