#include "output/reports/hot_functions.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace sampler::output {

std::vector<HotFunction> hot_functions(const Profile& profile) {
  std::vector<HotFunction> rows;
  std::vector<std::size_t> row_of_function;
  std::unordered_map<std::string_view, std::size_t> row_of_name;
  for (const Function& function : profile.functions) {
    const auto [entry, is_new] = row_of_name.try_emplace(function.name, rows.size());
    if (is_new) rows.push_back({function.name});
    row_of_function.push_back(entry->second);
  }

  double all = 0;
  std::vector<const Stack*> counted_in(rows.size());
  for (const Stack& stack : profile.stacks) {
    const auto time = static_cast<double>(stack.time.count());
    all += time;
    bool is_leaf = true;
    for (const Index location : stack.locations) {
      for (const Line& line : profile.locations[location].lines) {
        const std::size_t row = row_of_function[line.function];
        if (std::exchange(is_leaf, false)) rows[row].self += time;
        if (std::exchange(counted_in[row], &stack) != &stack) rows[row].total += time;
      }
    }
  }

  std::erase_if(rows, [](const HotFunction& row) { return row.total <= 0; });
  for (HotFunction& row : rows) {
    row.self /= all;
    row.total /= all;
  }
  std::ranges::sort(rows, [](const HotFunction& a, const HotFunction& b) {
    return std::tie(b.self, b.total, a.name) < std::tie(a.self, a.total, b.name);
  });
  return rows;
}

}  // namespace sampler::output
