#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "output/formats/folded.h"
#include "output/profile/limits.h"

namespace sampler::output {
namespace {

// Empty if it is zero.
std::string count_of(const Profile& profile, Weight weight) {
  const Weight period = profile.period;
  if (profile.measure.unit == unit::millionths && weight % one_count != 0) {
    std::string exact = fmt::format("{}.{:06}", weight / one_count, weight % one_count);
    return exact.erase(exact.find_last_not_of('0') + 1);
  }
  const Weight count = (weight + period / 2) / period;
  return count > 0 ? std::to_string(count) : "";
}

// With a separator after each name.
std::size_t size_of(const std::u32string& path, const std::vector<std::string>& names) {
  std::size_t size = path.size();
  for (const char32_t name : path) size += names[name].size();
  return size;
}

}  // namespace

std::string write_folded(const Profile& profile, const TextOptions& options) {
  const Grouping grouping(profile, options);
  Interner<std::string> names;
  std::vector<Index> spelling_of;
  for (std::string name : grouping.names()) {
    std::ranges::replace(name, ';', ':');
    spelling_of.push_back(names.add(std::move(name)));
  }

  // By the numbers of their names, so that the size of the text is known before it is made.
  std::unordered_map<std::u32string, Weight> weights;
  std::size_t size = 0;
  std::vector<Index> path;
  for (const Stack& stack : profile.stacks) {
    grouping.path_of(stack, path);
    std::u32string key(path.rbegin(), path.rend());
    for (char32_t& name : key) name = spelling_of[name];
    const auto [entry, is_new] = weights.try_emplace(std::move(key));
    entry->second += stack.weight;
    if (is_new) limit::check_output(size += size_of(entry->first, names.items()));
  }

  std::vector<std::string> lines;
  for (auto entry = weights.begin(); entry != weights.end(); entry = weights.erase(entry)) {
    const std::string count = count_of(profile, entry->second);
    if (count.empty()) continue;
    std::string& line = lines.emplace_back();
    line.reserve(size_of(entry->first, names.items()) + count.size());
    for (const char32_t name : entry->first) line.append(names[name]).push_back(';');
    line.back() = ' ';
    line += count;
    size += count.size() + 1;
  }
  // With their counts, as `sort` would order them.
  std::ranges::sort(lines);
  std::string text;
  text.reserve(size);
  for (std::string& line : lines) text.append(std::exchange(line, {})).push_back('\n');
  return text;
}

}  // namespace sampler::output
