#include "output/profile/threads.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace sampler::output {

std::string thread_title(const Labels& labels) {
  const std::string_view name = label_of(labels, label::thread);
  const std::string_view id = label_of(labels, label::thread_id);
  if (!id.empty()) return fmt::format("{} ({})", name, id);
  return std::string(name.empty() ? "all threads" : name);
}

Threads::Threads(const Profile& profile) {
  std::vector<Weight> of_label_set(profile.label_sets.size());
  for (const Stack& stack : profile.stacks) of_label_set[stack.labels] += stack.weight;
  std::map<std::string, Weight> weights;
  for (std::size_t index = 0; index < of_label_set.size(); ++index)
    weights[thread_title(profile.label_sets[index])] += of_label_set[index];
  for (const auto& [title, weight] : weights) threads_.push_back({title, weight});
  std::stable_sort(threads_.begin(), threads_.end(),
                   [](const Thread& a, const Thread& b) { return a.weight > b.weight; });

  std::map<std::string_view, Index> places;
  for (const Thread& thread : threads_) places.emplace(thread.title, static_cast<Index>(places.size()));
  for (const Labels& labels : profile.label_sets) of_labels_.push_back(places.at(thread_title(labels)));
}

}  // namespace sampler::output
