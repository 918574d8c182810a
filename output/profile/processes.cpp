#include "output/profile/processes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace sampler::output {
namespace {

// Pooled time carries the id of the process that it was learned from.
bool is_pooled(const Labels& labels) {
  const std::string_view name = label_of(labels, label::process);
  return name.starts_with('[') && name.ends_with(']') && !labels.contains(label::thread_id);
}

}  // namespace

std::string_view process_title(const Labels& labels) {
  const std::string_view title = label_of(labels, label::title);
  return title.empty() || is_pooled(labels) ? label_of(labels, label::process) : title;
}

std::string title_with_id(std::string_view title, std::int64_t id) {
  return id == 0 ? std::string(title) : fmt::format("{} ({})", title.empty() ? marker::unnamed : title, id);
}

ProcessList::ProcessList(const Profile& profile) : of_labels_(profile.label_sets.size()) {
  struct Found {
    std::int64_t id = 0;
    Weight weight = 0;
    std::map<std::string_view, Weight> titles;
    std::vector<Index> label_sets;
  };
  std::vector<Weight> weights(profile.label_sets.size());
  for (const Stack& stack : profile.stacks) weights[stack.labels] += stack.weight;
  std::map<std::pair<std::int64_t, std::string_view>, Found> by_identity;
  for (Index index = 0; index < weights.size(); ++index) {
    const Labels& labels = profile.label_sets[index];
    const std::int64_t id = is_pooled(labels) ? 0 : number_in(labels, label::process_id);
    Found& found = by_identity[{id, id == 0 ? process_title(labels) : std::string_view()}];
    found.id = id;
    found.weight += weights[index];
    found.titles[process_title(labels)] += weights[index];
    found.label_sets.push_back(index);
  }
  std::multimap<Weight, const Found*, std::greater<>> heaviest_first;
  for (const auto& [identity, found] : by_identity) heaviest_first.emplace(found.weight, &found);
  for (const auto& [weight, found] : heaviest_first) {
    for (const Index labels : found->label_sets) of_labels_[labels] = static_cast<Index>(processes_.size());
    const auto title = std::ranges::max_element(found->titles, {}, [](const auto& entry) { return entry.second; });
    processes_.push_back({found->id, std::string(title->first), weight});
  }
}

}  // namespace sampler::output
