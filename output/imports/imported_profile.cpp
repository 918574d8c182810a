#include "output/imports/imported_profile.h"

#include "output/base/text.h"
#include "output/profile/limits.h"
#include "output/profile/unused_parts.h"

namespace sampler::output {

template <typename Item>
Index ImportedProfile::intern(Interner<Item>& items, Item item, std::size_t bytes) {
  const std::size_t known = items.items().size();
  const Index index = items.add(std::move(item));
  if (index == known) allowance_.spend(Allowance::per_part + bytes);
  limit::check(items.items().size(), limit::parts, "functions, locations or modules");
  return index;
}

Index ImportedProfile::add_module(std::string_view path) {
  return intern(mappings_, {printable(path), "", 0, INT64_MAX}, path.size());
}

Index ImportedProfile::add_function(Function function) {
  function.name = function.name.empty() ? std::string(marker::unnamed) : printable(function.name);
  function.system_name = printable(function.system_name);
  function.file = printable(function.file);
  const std::size_t bytes = function.name.size() + function.system_name.size() + function.file.size();
  return intern(functions_, std::move(function), bytes);
}

Index ImportedProfile::add_location(Location location) {
  // A view works on this text for each line anew.
  std::size_t bytes = 0;
  for (const Line& line : location.lines)
    bytes += function(line.function).name.size() + function(line.function).file.size();
  return intern(locations_, std::move(location), bytes);
}

Index ImportedProfile::add_labels(Labels labels) {
  for (auto& [key, value] : labels) value = printable(value);
  const std::size_t bytes = labels.size() * Allowance::per_part;
  return intern(label_sets_, std::move(labels), bytes);
}

void ImportedProfile::add_stack(std::span<const Index> locations, Index labels, std::uint64_t samples,
                                Weight weight) {
  std::u32string key(locations.begin(), locations.end());
  if (key.empty())
    key.push_back(add_location({std::nullopt, 0, {{add_function({std::string(marker::unsampled)})}}}));
  // Also for one that is known, so that the time to read a file has a limit too.
  allowance_.spend(key.size());
  weight_ = limit::sum(weight_, weight);
  const auto [place, is_new] = places_.try_emplace(key + static_cast<char32_t>(labels), stacks_.size());
  if (is_new) {
    allowance_.spend(Allowance::per_part + Allowance::per_frame * key.size());
    limit::check(stacks_.size() + 1, limit::stacks, "stacks");
    limit::check(frames_ += key.size(), limit::frames, "frames");
    stacks_.push_back({{key.begin(), key.end()}, labels});
  }
  stacks_[place->second].samples += samples;
  stacks_[place->second].weight += weight;
}

Profile ImportedProfile::take(Measure measure, Weight period) {
  Profile profile = {std::move(measure), std::max<Weight>(period, 1)};
  profile.mappings = mappings_.take();
  profile.functions = functions_.take();
  profile.locations = locations_.take();
  profile.label_sets = label_sets_.take();
  profile.stacks = std::move(stacks_);
  drop_unused_parts(profile);
  return profile;
}

}  // namespace sampler::output
