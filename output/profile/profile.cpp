#include "output/profile/profile.h"

#include <charconv>

namespace sampler::output {

std::string_view label_of(const Labels& labels, std::string_view key) {
  const auto found = labels.find(key);
  return found != labels.end() ? std::string_view(found->second) : std::string_view();
}

std::int64_t number_in(const Labels& labels, std::string_view key) {
  const std::string_view text = label_of(labels, key);
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool is_queued(const Labels& labels) { return label_of(labels, label::state) == "queued"; }

bool is_blocked(const Labels& labels) {
  const std::string_view state = label_of(labels, label::state);
  return !state.empty() && state != "running" && !is_queued(labels);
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
