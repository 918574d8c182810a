#include "output/profile/core_use.h"

#include "output/profile/frames.h"

namespace sampler::output {

bool is_on_core(const Labels& labels) { return !is_blocked(labels) && !is_queued(labels); }

bool is_in_kernel_mode(const Labels& labels) {
  return label_of(labels, label::cpu_mode) == code::kernel && is_on_core(labels);
}

void CoreUse::add(const Profile& profile, const Stack& stack) {
  const Labels& labels = profile.label_sets[stack.labels];
  if (is_queued(labels)) queued += stack.weight;
  if (!is_on_core(labels)) return;
  // ETW gives the kernel's frames, and no label.
  const Location& leaf = profile.locations[stack.locations.front()];
  const bool is_kernel = is_in_kernel_mode(labels) ||
                         kind_of(profile, leaf, profile.functions[leaf.lines.front().function]) == CodeKind::kernel;
  (is_kernel ? kernel : user) += stack.weight;
}

void CoreUse::add(const CoreUse& more) {
  user += more.user;
  kernel += more.kernel;
  queued += more.queued;
}

}  // namespace sampler::output
