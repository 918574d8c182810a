#include "cli/top/thread_totals.h"

#include "output/profile/threads.h"
#include "output/query/grouping.h"

namespace sampler::cli {

void ThreadTotals::Thread::add(const Thread& more) {
  time += more.time;
  samples += more.samples;
  for (const auto& [name, times] : more.functions) {
    Times& sum = functions[name];
    sum.self += times.self;
    sum.total += times.total;
    if (!times.tier.empty()) sum.tier = times.tier;
  }
  for (const auto& [activity, part] : more.in_runtime) in_runtime[activity] += part;
}

ThreadTotals::ThreadTotals(const output::Profile& profile, attach::Duration stretch) : length(stretch) {
  const output::Grouping grouping(profile, {});
  std::vector<const output::Stack*> counted_in(grouping.names().size());
  std::vector<output::Index> path;
  for (const output::Stack& stack : profile.stacks) {
    const auto weight = static_cast<double>(stack.weight);
    Thread& thread = threads[output::thread_title(profile.label_sets[stack.labels])];
    thread.time += weight;
    thread.samples += stack.samples;
    grouping.path_of(stack, path);
    thread.functions[grouping.names()[path.front()]].self += weight;
    for (const output::Index name : path) {
      if (std::exchange(counted_in[name], &stack) != &stack)
        thread.functions[grouping.names()[name]].total += weight;
    }
    for (const output::Index location : stack.locations) {
      const output::Function& function = profile.functions[profile.locations[location].lines.front().function];
      if (!function.tier.empty()) thread.functions[function.name].tier = function.tier;
    }
    const std::string_view activity = output::label_of(profile.label_sets[stack.labels], output::label::activity);
    if (!activity.empty() && activity != "none") thread.in_runtime[std::string(activity)] += weight;
  }
}

void ThreadTotals::add(const ThreadTotals& more) {
  // A server may start threads without end.
  constexpr std::size_t most_threads = 10'000;
  length += more.length;
  for (const auto& [title, thread] : more.threads)
    threads[threads.size() < most_threads || threads.contains(title) ? title : "later threads"].add(thread);
}

ThreadTotals::Thread ThreadTotals::all_threads() const {
  Thread sum;
  for (const auto& [title, thread] : threads) sum.add(thread);
  return sum;
}

void RecentTotals::add(ThreadTotals latest) {
  whole_.add(latest);
  recent_.push_front(std::move(latest));
  attach::Duration length{};
  std::size_t kept = 0;
  while (kept < recent_.size() && length < window) length += recent_[kept++].length;
  recent_.resize(kept);
}

ThreadTotals RecentTotals::recent() const {
  ThreadTotals sum;
  for (auto part = recent_.rbegin(); part != recent_.rend(); ++part) sum.add(*part);
  return sum;
}

}  // namespace sampler::cli
