#include "output/profile/profile.h"

namespace sampler::output {

std::string_view label_of(const Labels& labels, std::string_view key) {
  const auto found = labels.find(key);
  return found != labels.end() ? std::string_view(found->second) : std::string_view();
}

bool is_blocked(const Labels& labels) {
  const std::string_view state = label_of(labels, label::state);
  return !state.empty() && state != "running";
}

Weight total_weight(const Profile& profile) {
  Weight total = 0;
  for (const Stack& stack : profile.stacks) total += stack.weight;
  return total;
}

std::uint64_t total_samples(const Profile& profile) {
  std::uint64_t total = 0;
  for (const Stack& stack : profile.stacks) total += stack.samples;
  return total;
}

}  // namespace sampler::output
