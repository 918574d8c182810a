#include "output/base/suggestions.h"

#include <algorithm>

namespace sampler::output {
namespace {

// Letters added, dropped, replaced, or swapped with the next.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      cost[i][j] = i == 0 || j == 0 ? i + j
                                    : std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                                                cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost.back().back();
}

std::string_view without_dashes(std::string_view word) {
  return word.substr(std::min(word.find_first_not_of('-'), word.size()));
}

}  // namespace

std::optional<std::string> nearest_choice(std::string_view typed, const std::vector<std::string>& choices) {
  constexpr std::size_t longest = 40;
  typed = without_dashes(typed);
  if (typed.size() < 2 || typed.size() > longest) return std::nullopt;
  const std::size_t most_slips = typed.size() > 5 ? 2 : 1;
  std::optional<std::string> nearest;
  std::size_t least = SIZE_MAX;
  for (const std::string& choice : choices) {
    const std::string_view word = without_dashes(choice);
    if (word.size() > 2 * longest) continue;
    const std::size_t distance = edit_distance(typed, word);
    const bool is_near = distance <= most_slips || (typed.size() >= 3 && word.starts_with(typed));
    if (!is_near || distance >= least) continue;
    nearest = choice;
    least = distance;
  }
  return nearest;
}

}  // namespace sampler::output
