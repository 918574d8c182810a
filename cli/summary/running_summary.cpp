#include "cli/summary/running_summary.h"

#include <algorithm>

#include "cli/summary/core_summary.h"
#include "cli/summary/process_summary.h"

namespace sampler::cli {
namespace {

// Shares of two stretches of time become shares of both, of which the first is `weight`.
template <typename Row>
void blend(std::vector<Row>& rows, const std::vector<Row>& later, double weight, std::string Row::*key) {
  constexpr std::size_t most_rows = 500;
  std::map<std::string, Row> by_key;
  const auto add = [&](const Row& row, double factor) {
    const auto [entry, is_new] = by_key.try_emplace(row.*key, row);
    entry->second.self = (is_new ? 0 : entry->second.self) + row.self * factor;
    entry->second.total = (is_new ? 0 : entry->second.total) + row.total * factor;
  };
  for (const Row& row : rows) add(row, weight);
  for (const Row& row : later) add(row, 1 - weight);
  rows.clear();
  for (auto& [name, row] : by_key) rows.push_back(std::move(row));
  std::stable_sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) {
    return std::pair(a.self, a.total) > std::pair(b.self, b.total);
  });
  rows.resize(std::min(rows.size(), most_rows));
}

void add_spikes(std::vector<output::SpikeRecord>& spikes, const std::vector<output::SpikeRecord>& later,
                double start_s) {
  constexpr std::size_t most_spikes = 10;
  for (const output::SpikeRecord& spike : later) spikes.emplace_back(spike).start_s += start_s;
  std::stable_sort(spikes.begin(), spikes.end(),
                   [](const auto& a, const auto& b) { return a.excess_s > b.excess_s; });
  spikes.resize(std::min(spikes.size(), most_spikes));
}

}  // namespace

void add_interval(output::Summary& total, SummaryDetails& total_details, const output::Summary& part,
                  const SummaryDetails& details) {
  const output::Statistics before = total.statistics;
  output::Statistics& sum = total.statistics = part.statistics;
  output::add_statistics(sum, before);
  total_details.sampling.append(details.sampling);
  const double throttled_s = sum.throttled_s;
  note_sampling(total_details.sampling, sum);
  // That of the cgroups which have been forgotten counts too.
  sum.throttled_s = std::max(sum.throttled_s, throttled_s);
  limit_throttled_cgroups(total_details.sampling);
  add_processes(total, total_details, details);

  const double weight = sum.sampled_s > 0 ? before.sampled_s / sum.sampled_s : 0;
  blend(total.hottest, part.hottest, weight, &output::HotFunction::name);
  blend(total.hottest_own, part.hottest_own, weight, &output::HotFunction::name);
  blend(total_details.not_idle, details.not_idle, weight, &output::HotFunction::name);
  blend(total.modules_without_symbols, part.modules_without_symbols, weight, &output::UnnamedModule::path);
  add_spikes(total.spikes, part.spikes, before.duration_s);
  // A method that has been compiled again is off the list.
  if (part.statistics.samples > 0) total.unoptimised = part.unoptimised;
  total_details.runtimes.wanted = details.runtimes.wanted;
  total_details.runtimes.knows_collections |= details.runtimes.knows_collections;
  total_details.runtimes.has_events |= details.runtimes.has_events;
  total_details.runtimes.problems.insert(details.runtimes.problems.begin(), details.runtimes.problems.end());
  total_details.runtimes.hidden_inlining.insert(details.runtimes.hidden_inlining.begin(),
                                                details.runtimes.hidden_inlining.end());
  add_event_sites(total_details.runtimes.sites, details.runtimes.sites);
  for (const auto& [reason, count] : details.incomplete) total_details.incomplete[reason] += count;
  total_details.threads_were_filtered = details.threads_were_filtered;
  total_details.has_kernel_frames |= details.has_kernel_frames;
  total_details.stacks_were_many |= details.stacks_were_many;
}

}  // namespace sampler::cli
