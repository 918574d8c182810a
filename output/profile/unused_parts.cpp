#include "output/profile/unused_parts.h"

#include <algorithm>

namespace sampler::output {
namespace {

// `for_each_use` calls its argument with every index into `items`.
template <typename Item, typename ForEachUse>
void drop_unused(std::vector<Item>& items, const ForEachUse& for_each_use) {
  constexpr Index unused = UINT32_MAX;
  std::vector<Index> moved_to(items.size(), unused);
  for_each_use([&](Index& index) { moved_to[index] = 0; });
  std::vector<Item> kept;
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (moved_to[index] == unused) continue;
    moved_to[index] = static_cast<Index>(kept.size());
    kept.push_back(std::move(items[index]));
  }
  for_each_use([&](Index& index) { index = moved_to[index]; });
  items = std::move(kept);
}

}  // namespace

void drop_unused_parts(Profile& profile) {
  drop_unused(profile.label_sets, [&](const auto& use) {
    for (Stack& stack : profile.stacks) use(stack.labels);
  });
  drop_unused(profile.locations, [&](const auto& use) {
    for (Stack& stack : profile.stacks) std::ranges::for_each(stack.locations, use);
  });
  drop_unused(profile.functions, [&](const auto& use) {
    for (Location& location : profile.locations) std::ranges::for_each(location.lines, use, &Line::function);
  });
  drop_unused(profile.mappings, [&](const auto& use) {
    for (Location& location : profile.locations) {
      if (location.mapping) use(*location.mapping);
    }
  });
}

}  // namespace sampler::output
