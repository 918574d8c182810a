#include "cli/summary/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/log.h"
#include "cli/summary/refusals.h"
#include "cli/terminal.h"
#include "cli/units.h"
#include "output/base/text.h"

namespace sampler::cli {
namespace {

using output::Statistics;

// Below this share of the time, a gap is not worth a line unless the user asks for more.
constexpr double worth_telling = 0.005;

std::string percent(double part, double whole = 1) { return output::format_share(whole > 0 ? part / whole : 0); }

std::string percent(std::uint64_t part, std::uint64_t whole) {
  return percent(static_cast<double>(part), static_cast<double>(whole));
}

void print_fact(std::string_view title, const std::string& text) {
  log::info(fmt::format("{:<10}{}", title, text));
}

std::string cut_to_terminal(const std::string& line) {
  const std::size_t width = terminal_width();
  return width < 40 ? line : output::shortened(line, width);
}

void print_hottest(const std::vector<output::HotFunction>& hottest) {
  if (hottest.empty()) return;
  log::info("   self   total  function");
  for (const output::HotFunction& function : hottest) {
    log::info(cut_to_terminal(
        fmt::format("{:>7} {:>7}  {}", percent(function.self), percent(function.total), function.name)));
  }
  log::info("");
}

void print_samples(const Statistics& statistics, const SummaryDetails& details) {
  print_fact("Samples",
             fmt::format("{} from {}{}, for {} of {} time", format_count(statistics.samples, ""),
                         format_count(statistics.threads, "thread"),
                         statistics.processes > 1 ? " in " + format_count(statistics.processes, "process") : "",
                         format_time(statistics.sampled_s), statistics.mode == "cpu" ? "CPU" : "wall"));
  const std::string_view ending = statistics.ended_by == "exit" ? ", until the process exited" : "";
  print_fact("Ticks",
             fmt::format("{} taken and {} missed in {}{} ({}, every {})", format_count(statistics.ticks, ""),
                         format_count(statistics.missed_ticks, ""), format_time(statistics.duration_s), ending,
                         statistics.engine, format_time(statistics.period_s)));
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

void print_unstopped(const attach::SamplingStats& sampling) {
  if (sampling.ticks_over_quota > 0) {
    print_fact("", fmt::format("{} skipped, so that sampler's CPU quota did not run out while it held a thread",
                               format_count(sampling.ticks_over_quota, "tick")));
  }
  for (const auto& [hazard, threads] : sampling.unstopped_threads)
    print_fact("Not held", fmt::format("{}: {}", format_count(threads, "thread"), attach::describe(hazard)));
  if (sampling.unstopped_threads.empty()) return;
  if (sampling.events_stood_in)
    print_fact("",
               "perf events stood in; they give no Python frames, only optimised JavaScript, and 63 KB of stack");
  if (sampling.nothing_stood_in) print_fact("", "running time that no perf event could sample is [not stopped]");
  if (std::ranges::any_of(sampling.unstopped_threads, [](const auto& row) { return can_be_overridden(row.first); }))
    print_fact("", "pass --force-stops to stop them anyway");
}

std::string why_empty(const Statistics& statistics, const SummaryDetails& details) {
  if (statistics.refused_stops > 0) return "every stop was refused";
  if (statistics.sampled_s > 0)
    return "threads ran, but no tick caught one; try a longer recording, or --children if its children do the work";
  if (details.threads_were_filtered && statistics.mode == "cpu")
    return "no thread that matches --thread was seen running; `sampler dump` lists the threads";
  if (details.threads_were_filtered) return "no thread that matches --thread was seen; `sampler dump` lists them";
  if (statistics.ended_by == "exit" || statistics.duration_s < 10 * statistics.period_s || statistics.mode != "cpu")
    return "the recording ended before a thread was caught";
  return "no thread was caught running; --mode wall shows where they wait";
}

// The causes are not measured apart, so only those are named that this recording has seen.
std::string why_unseen(const Statistics& statistics, const SummaryDetails& details) {
  std::vector<std::string_view> causes;
  if (details.sampling.nothing_stood_in) causes.emplace_back("in threads that were not held");
  if (details.sampling.rings_were_full) causes.emplace_back("in threads that got no perf event");
  if (details.sampling.kernel_time_unseen)
    causes.emplace_back("in the kernel, which our perf events may not sample");
  if (statistics.lost_records > 0) causes.emplace_back("in lost records");
  if (statistics.refused_stops > 0) causes.emplace_back("in refused stops");
  if (statistics.missed_ticks * 10 > statistics.ticks) causes.emplace_back("in missed ticks");
  causes.emplace_back("in threads or processes that ran too briefly to be caught");
  return fmt::format(": {}", fmt::join(causes, ", or "));
}

void print_gaps(const output::Summary& summary, const SummaryDetails& details) {
  const Statistics& statistics = summary.statistics;
  // Those have their own lines.
  const bool is_explained =
      details.sampling.engine_problem || details.sampling.rings_were_full || details.sampling.nothing_stood_in;
  if (statistics.samples == 0 && !is_explained) {
    print_fact("Empty", why_empty(statistics, details));
  } else if (statistics.unsampled_s > 4 * worth_telling * statistics.sampled_s) {
    print_fact("No stack", fmt::format("{} went unseen, {} of the time{}", format_time(statistics.unsampled_s),
                                       percent(statistics.unsampled_s, statistics.sampled_s),
                                       details.sampling.engine_problem ? "" : why_unseen(statistics, details)));
  }
  for (const output::UnnamedModule& module : summary.modules_without_symbols) {
    // A runtime lies under every stack of its program.
    if ((module.is_runtime ? module.self : module.total) < worth_telling && !log::shows(log::Level::detail))
      continue;
    print_fact("No names",
               fmt::format("{} ({} self, {} total)", module.path, percent(module.self), percent(module.total)));
    print_fact("", module.remedy);
  }
}

void print_warnings(const Statistics& statistics, const SummaryDetails& details) {
  if (const auto& problem = details.sampling.engine_problem)
    log::warning(fmt::format("{}; {}", problem->what(), problem->remedy()));
  for (const attach::ThreadLabel& thread : details.sampling.shortened_threads) {
    log::warning(
        fmt::format("a stop may have truncated a system call of thread {} \"{}\"; a program that ignores a short "
                    "count may have lost data, and --engine perf makes no stops",
                    thread.thread_id, thread.thread_name));
  }
  if (details.sampling.calls_were_hidden) log::warning(attach::hidden_calls_warning);
  if (details.sampling.rings_were_full) {
    log::warning(
        "some threads got no perf event and were not sampled meanwhile; perf buffers are limited to 64 MB, and "
        "`ulimit -l` and `ulimit -n` may allow fewer; --thread picks fewer threads");
  }
  if (statistics.lost_records * 50 > statistics.event_samples) {
    log::warning(fmt::format("the kernel had no room for {}; a slower --rate would lose fewer",
                             format_count(statistics.lost_records, "record")));
  }
  if (details.sampling.threads_were_many) {
    log::warning(fmt::format("there were more than {}, which is the limit; the rest were not sampled",
                             format_count(attach::max_threads, "thread")));
  }
  warn_of_refusals(details.sampling.refusals);
  if (details.sampling.outliving_children > 0) {
    log::warning(
        fmt::format("the recording ended with its process, and left {} running; attach to a child instead, or have "
                    "the parent wait",
                    format_count(details.sampling.outliving_children, "child process")));
  }
  if (details.stacks_were_many) log::warning(many_stacks_warning + "; use --every");
  if (statistics.refused_stops * 100 > statistics.stops) {
    log::warning(fmt::format("{} refused: a debugger may be attached, or permission to trace was lost",
                             format_count(statistics.refused_stops, "stop")));
  }
  const std::uint64_t missed = statistics.missed_ticks - details.sampling.ticks_over_quota;
  if (missed > 100 && missed * 4 > statistics.ticks) {
    log::warning(fmt::format("{} of the ticks were missed; a slower --rate would lose less",
                             percent(missed, statistics.ticks + statistics.missed_ticks)));
  }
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
  statistics.stops = sampling.stops.count();
  statistics.spared_stops = sampling.spared_stops;
  statistics.refused_stops = sampling.refused_stops;
  statistics.stop_us_p50 = static_cast<double>(sampling.stops.percentile(0.5).count()) / 1e3;
  statistics.stop_us_p99 = static_cast<double>(sampling.stops.percentile(0.99).count()) / 1e3;
  statistics.held_s = seconds(sampling.stops.total());
  statistics.restarted_calls = sampling.restarted_calls;
  statistics.shortened_calls = sampling.shortened_calls;
  statistics.event_samples = sampling.event_samples;
  statistics.lost_records = sampling.lost_records;
}

void print_spike(const std::vector<output::SpikeRecord>& spikes) {
  if (spikes.empty()) return;
  const output::SpikeRecord& spike = spikes.front();
  print_fact("Spike", fmt::format("{} for {} at {:.2f} s ({}, in thread {})", output::shortened(spike.name, 100),
                                  format_time(spike.duration_s), spike.start_s, spike.kind, threads_of(spike)));
  if (const std::string circumstances = circumstances_of(spike); !circumstances.empty())
    print_fact("", output::shortened(circumstances, 200));
}

void print_summary(const output::Summary& summary, const SummaryDetails& details) {
  log::info("");
  print_hottest(summary.hottest);
  print_samples(summary.statistics, details);
  print_cost(summary.statistics);
  print_unstopped(details.sampling);
  for (const auto& [title, text] : describe_runtimes(summary, details.runtimes)) print_fact(title, text);
  print_gaps(summary, details);
  print_spike(summary.spikes);
  if (!summary.spikes.empty() && !details.stored_in.empty()) {
    print_fact("", fmt::format("`sampler report --timeline {}` shows {}", details.stored_in,
                               summary.spikes.size() > 1 ? "this one and the others" : "it"));
  }
  if (!summary.files.empty()) print_fact("Wrote", fmt::format("{}", fmt::join(summary.files, ", ")));
  print_warnings(summary.statistics, details);
  warn_of_runtimes(summary.statistics, details.runtimes);
}

}  // namespace sampler::cli
