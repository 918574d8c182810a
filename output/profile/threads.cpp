#include "output/profile/threads.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace sampler::output {

std::string thread_title(const Labels& labels) {
  const std::string_view name = label_of(labels, label::thread);
  const std::string_view id = label_of(labels, label::thread_id);
  if (!id.empty()) return fmt::format("{} ({})", name, id);
  return std::string(name.empty() ? "all threads" : name);
}

Threads::Threads(const Profile& profile) {
  using Identity = std::array<std::string_view, 3>;
  std::vector<Weight> of_label_set(profile.label_sets.size());
  for (const Stack& stack : profile.stacks) of_label_set[stack.labels] += stack.weight;
  const auto identity_of = [](const Labels& labels) {
    const std::string_view id = label_of(labels, label::thread_id);
    return id.empty() ? Identity{"", "", label_of(labels, label::thread)}
                      : Identity{label_of(labels, label::process_id), id, ""};
  };
  std::map<Identity, Thread> found;
  for (Index index = 0; index < of_label_set.size(); ++index) {
    Thread& thread = found[identity_of(profile.label_sets[index])];
    thread = {thread_title(profile.label_sets[index]), thread.weight + of_label_set[index], index};
  }
  for (auto& [identity, thread] : found) threads_.push_back(std::move(thread));
  std::stable_sort(threads_.begin(), threads_.end(), [](const Thread& a, const Thread& b) {
    return std::tie(b.weight, a.title) < std::tie(a.weight, b.title);
  });

  std::map<Identity, Index> places;
  for (const Thread& thread : threads_)
    places.emplace(identity_of(profile.label_sets[thread.labels]), static_cast<Index>(places.size()));
  for (const Labels& labels : profile.label_sets) of_labels_.push_back(places.at(identity_of(labels)));
}

}  // namespace sampler::output
