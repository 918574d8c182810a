#include "cli/top/thread_totals.h"

#include <algorithm>

#include "output/profile/processes.h"
#include "output/profile/threads.h"
#include "output/query/grouping.h"

namespace sampler::cli {

void ThreadTotals::Thread::add(const Thread& more) {
  time += more.time;
  samples += more.samples;
  use.add(more.use);
  for (const auto& [name, times] : more.functions) {
    Times& sum = functions[name];
    sum.self += times.self;
    sum.total += times.total;
    if (!times.tier.empty()) sum.tier = times.tier;
  }
  for (const auto& [activity, part] : more.in_runtime) in_runtime[activity] += part;
}

ThreadTotals::ThreadTotals(const output::Profile& profile, attach::Duration stretch) : length(stretch) {
  if (profile.statistics) {
    queued_s = profile.statistics->queued_s;
    queue_watched_s = profile.statistics->duration_s;
  }
  const output::ProcessList list(profile);
  std::vector<Process*> places;
  for (const auto& [id, name, weight] : list.all()) {
    const std::string title(name.empty() ? output::marker::unnamed : name);
    const auto time = static_cast<double>(weight);
    places.push_back(&(processes[id != 0 ? std::to_string(id) : title] = {id, title, time, time}));
  }
  const output::Grouping grouping(profile, {});
  std::vector<const output::Stack*> counted_in(grouping.names().size());
  std::vector<output::Index> path;
  for (const output::Stack& stack : profile.stacks) {
    const auto weight = static_cast<double>(stack.weight);
    Thread& thread =
        places[list.index_of(stack.labels)]->threads[output::thread_title(profile.label_sets[stack.labels])];
    thread.time += weight;
    thread.samples += stack.samples;
    thread.use.add(profile, stack);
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
  length += more.length;
  queued_s += more.queued_s;
  queue_watched_s += more.queue_watched_s;
  std::size_t threads = 0;
  for (const auto& [key, process] : processes) threads += process.threads.size();
  for (const auto& [key, process] : more.processes) {
    Process& sum = processes[key];
    sum.id = process.id;
    sum.time += process.time;
    // A vote, which finds a title that has most of the time without keeping the others.
    sum.lead += sum.title == process.title ? process.lead : -process.lead;
    if (sum.lead <= 0) {
      sum.title = process.title;
      sum.lead = -sum.lead;
    }
    for (const auto& [title, thread] : process.threads) {
      const bool fits = threads < most_threads || sum.threads.contains(title);
      const auto [entry, is_new] = sum.threads.try_emplace(fits ? title : "later threads");
      entry->second.add(thread);
      threads += is_new ? 1 : 0;
    }
  }
  if (processes.size() > most_processes) pool_lightest_processes();
}

// It makes room for many, so that one which starts late has the time to outweigh others.
void ThreadTotals::pool_lightest_processes() {
  const std::string pool_title = "[other processes]";
  std::multimap<double, std::string> lightest_first;
  for (const auto& [key, process] : processes) {
    if (key != pool_title) lightest_first.emplace(process.time, key);
  }
  Process& pool = processes[pool_title];
  pool.title = pool_title;
  for (auto next = lightest_first.begin(); processes.size() > most_processes / 2; ++next) {
    pool.time += next->first;
    pool.threads["[other threads]"].add(sum_of(processes.at(next->second).threads));
    processes.erase(next->second);
  }
}

ThreadTotals::Threads ThreadTotals::threads_of(const std::string& process) const {
  Threads threads;
  for (const auto& [key, each] : processes) {
    if (!process.empty() && key != process) continue;
    for (const auto& [title, thread] : each.threads) threads[title].add(thread);
  }
  return threads;
}

std::size_t ThreadTotals::count_real_processes() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(processes, [](const auto& entry) { return entry.second.id != 0; }));
}

ThreadTotals::Thread ThreadTotals::sum_of(const Threads& threads) {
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
