// A fixed amount of work, nearly all of it inside the standard library: library_job ROUNDS PASSES. The time of
// `count_words` follows PASSES.
#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <unordered_set>
#include <vector>

namespace shop {

using Values = std::vector<unsigned>;

[[gnu::noinline]] std::size_t count_words(const Values& values, std::size_t passes) {
  std::map<std::string, int> counts;
  for (std::size_t index = 0; index < passes; ++index)
    ++counts[std::to_string(values[index % values.size()] % 500)];  // the line of the map
  return counts.size();
}

[[gnu::noinline]] std::size_t rank(Values values) {
  std::sort(values.begin(), values.end());
  return values[5];
}

[[gnu::noinline]] std::size_t deduplicate(const Values& values) {
  const std::unordered_set<unsigned> distinct(values.begin(), values.end());
  return distinct.size();
}

template <typename Number>
[[gnu::noinline]] std::size_t print(const Values& values) {
  std::ostringstream text;
  for (std::size_t index = 0; index < values.size() / 8; ++index) text << static_cast<Number>(values[index]) << ' ';
  return text.str().size();
}

}  // namespace shop

int main(int count, char** arguments) try {
  if (count < 3) return 2;
  shop::Values values(4000);
  unsigned seed = 1;
  std::size_t sum = 0;
  for (int round = std::stoi(arguments[1]); round > 0; --round) {
    for (unsigned& value : values) value = seed = seed * 1664525U + 1013904223U;
    sum += shop::count_words(values, std::stoul(arguments[2])) + shop::rank(values) + shop::deduplicate(values);
    sum += shop::print<double>(values) + shop::print<long>(values);
  }
  return sum == 0 ? 1 : 0;
} catch (const std::exception&) {
  return 2;
}
