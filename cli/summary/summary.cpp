#include "cli/summary/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/log.h"
#include "cli/summary/core_summary.h"
#include "cli/summary/facts.h"
#include "cli/summary/hot_tables.h"
#include "cli/summary/problems.h"
#include "cli/summary/process_summary.h"
#include "cli/units.h"
#include "output/base/text.h"
#include "output/profile/short_names.h"

namespace sampler::cli {
namespace {

using output::Statistics;

std::string_view ending_of(const Statistics& statistics, const SummaryDetails& details) {
  if (statistics.ended_by != "exit") return "";
  if (statistics.processes <= 1) return ", until the process exited";
  return details.sampling.outliving_children > 0 ? ", until the parent exited" : ", until the last process exited";
}

void print_samples(const Statistics& statistics, const SummaryDetails& details) {
  // Those are all that were watched, while the threads are those with samples.
  const std::string watched = format_count(statistics.processes, "process");
  const std::string processes = statistics.processes <= 1                    ? ""
                                : statistics.processes <= statistics.threads ? " in " + watched
                                                                             : " (" + watched + " watched)";
  print_fact("Samples", fmt::format("{} from {}{}, for {} of {} time", format_count(statistics.samples, ""),
                                    format_count(statistics.threads, "thread"), processes,
                                    format_time(statistics.sampled_s), statistics.mode == "cpu" ? "CPU" : "wall"));
  print_fact("Ticks",
             fmt::format("{} taken and {} missed in {}{} ({}, every {})", format_count(statistics.ticks, ""),
                         format_count(statistics.missed_ticks, ""), format_time(statistics.duration_s),
                         ending_of(statistics, details), statistics.engine, format_time(statistics.period_s)));
  if (const double period_s = seconds(details.sampling.event_period);
      statistics.event_samples > 0 && period_s > 1.01 * statistics.period_s)
    print_fact("", fmt::format("perf events came every {}, to keep within --max-overhead", format_time(period_s)));
  if (statistics.samples == 0) return;
  std::string stacks = percent(statistics.complete_stacks, statistics.samples) + " complete";
  for (const auto& [reason, count] : details.incomplete)
    stacks += fmt::format("; {} truncated: {}", format_count(count, ""), unwind::describe(reason));
  print_fact("Stacks", stacks);
}

void print_cost(const Statistics& statistics) {
  print_fact("Held",
             statistics.stops == 0
                 ? "never: no thread was stopped"
                 : fmt::format("{} in all, over {} (median {}, 99th percentile {})", format_time(statistics.held_s),
                               format_count(statistics.stops, "stop"), format_time(statistics.stop_us_p50 / 1e6),
                               format_time(statistics.stop_us_p99 / 1e6)));
  if (statistics.spared_stops * 100 > statistics.stops) {
    print_fact("", fmt::format("{} skipped to keep within --max-overhead; percentages are unaffected",
                               format_count(statistics.spared_stops, "stop")));
  }
  log::detail(fmt::format("{:<10}{} of CPU; {} restarted without the target noticing", "Profiler",
                          format_time(statistics.profiler_cpu_s),
                          format_count(statistics.restarted_calls, "system call")));
}

void print_failed_copies(std::uint64_t count, std::string_view outcome) {
  if (count == 0) return;
  print_fact("", fmt::format("it failed in {} (too deep, over --max-overhead, or a page was out), {}",
                             format_count(count, "sample"), outcome));
}

void print_bpf_use(const attach::SamplingStats& sampling) {
  if (sampling.bpf_samples + sampling.copies_left_to_stops + sampling.missing_copies > 0) {
    print_fact("BPF", fmt::format("copied an interpreter's frames or a deep stack in {}, with no stop",
                                  format_count(sampling.bpf_samples, "sample")));
    print_failed_copies(sampling.copies_left_to_stops, "and stops took over");
    print_failed_copies(sampling.missing_copies, "and those frames are missing");
  } else if (const auto& problem = sampling.copies_problem) {
    print_fact("No BPF", fmt::format("{}, so an interpreter's frames and deep stacks need stops", problem->what()));
    print_fact("", problem->remedy());
  }
}

void print_unstopped(const attach::SamplingStats& sampling) {
  if (sampling.ticks_over_quota > 0) {
    print_fact("", fmt::format("{} skipped, so that sampler's CPU quota did not run out while it held a thread",
                               format_count(sampling.ticks_over_quota, "tick")));
  }
  for (const auto& [hazard, threads] : sampling.unstopped_threads)
    print_fact("Not held", fmt::format("{}: {}", format_count(threads, "thread"), attach::describe(hazard)));
  if (sampling.unstopped_threads.empty()) return;
  if (sampling.events_stood_in)
    print_fact(
        "",
        sampling.bpf_samples > 0
            ? "perf events stood in; they give 256 KB of stack"
            : "perf events stood in; they give no frames of Python, Ruby or PHP, only optimised JavaScript, and "
              "63 KB of stack");
  if (sampling.nothing_stood_in) print_fact("", "running time that no perf event could sample is [not stopped]");
  if (std::ranges::any_of(sampling.unstopped_threads, [](const auto& row) { return can_be_overridden(row.first); }))
    print_fact("", "pass --force-stops to stop them anyway");
}

}  // namespace

void note_sampling(const attach::SamplingStats& sampling, Statistics& statistics) {
  constexpr std::array endings = {"duration", "exit", "signal", "cut"};
  statistics.engine = sampling.engine;
  statistics.ended_by = endings.at(static_cast<std::size_t>(sampling.ending));
  statistics.duration_s = seconds(sampling.duration);
  statistics.ticks = sampling.ticks;
  statistics.missed_ticks = sampling.missed_ticks;
  statistics.processes = sampling.processes + sampling.new_processes;
  statistics.queued_s = seconds(sampling.queued);
  statistics.throttled_s = 0;
  for (const auto& [cgroup, throttling] : sampling.throttling) statistics.throttled_s += seconds(throttling.time);
  statistics.stops = sampling.stops.count();
  statistics.spared_stops = sampling.spared_stops;
  statistics.refused_stops = sampling.refused_stops;
  statistics.stop_us_p50 = static_cast<double>(sampling.stops.percentile(0.5).count()) / 1e3;
  statistics.stop_us_p99 = static_cast<double>(sampling.stops.percentile(0.99).count()) / 1e3;
  statistics.held_s = seconds(sampling.stops.total());
  statistics.restarted_calls = sampling.restarted_calls;
  statistics.shortened_calls = sampling.shortened_calls;
  statistics.event_samples = sampling.event_samples;
  statistics.bpf_samples = sampling.bpf_samples;
  statistics.lost_records = sampling.lost_records;
}

void print_spike(const std::vector<output::SpikeRecord>& spikes) {
  if (spikes.empty()) return;
  const output::SpikeRecord& spike = spikes.front();
  print_fact("Spike", fmt::format("{} for {} at {:.2f} s ({}, in thread {})", output::fit_name(spike.name),
                                  format_time(spike.duration_s), spike.start_s, spike.kind, threads_of(spike)));
  if (const std::string circumstances = circumstances_of(spike); !circumstances.empty())
    print_fact("", output::shortened(circumstances, 200));
}

void print_summary(const output::Summary& summary, const SummaryDetails& details) {
  log::info("");
  print_processes(summary, details);
  print_hot_tables(summary, details);
  print_samples(summary.statistics, details);
  print_core_use(summary.statistics, details);
  print_cost(summary.statistics);
  print_bpf_use(details.sampling);
  print_unstopped(details.sampling);
  for (const auto& [title, text] : describe_runtimes(summary, details.runtimes, details.stored_in))
    print_fact(title, text);
  print_gaps(summary, details);
  print_spike(summary.spikes);
  if (!summary.spikes.empty() && !details.stored_in.empty()) {
    print_fact("", fmt::format("`sampler report --timeline {}` shows {}", details.stored_in,
                               summary.spikes.size() > 1 ? "this one and the others" : "it"));
  }
  if (!summary.files.empty()) print_fact("Wrote", fmt::format("{}", fmt::join(summary.files, ", ")));
  print_next_step(summary, details);
  print_warnings(summary.statistics, details);
  warn_of_runtimes(summary.statistics, details.runtimes);
}

}  // namespace sampler::cli
