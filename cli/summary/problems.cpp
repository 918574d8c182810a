#include "cli/summary/problems.h"

#include <fmt/format.h>

#include "cli/log.h"
#include "cli/summary/facts.h"
#include "cli/summary/refusals.h"
#include "cli/units.h"

namespace sampler::cli {
namespace {

using output::Statistics;

// Below this share of the time, a gap is not worth a line unless the user asks for more.
constexpr double worth_telling = 0.005;

std::string why_empty(const Statistics& statistics, const SummaryDetails& details) {
  if (statistics.processes == 0 && statistics.pid == 0) return "there was no such process that could be sampled";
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
  if (statistics.lost_records > 0) causes.emplace_back("in lost records");
  if (statistics.refused_stops > 0) causes.emplace_back("in refused stops");
  if (statistics.missed_ticks * 10 > statistics.ticks) causes.emplace_back("in missed ticks");
  causes.emplace_back("in threads or processes that ran too briefly to be caught");
  return fmt::format(": {}", fmt::join(causes, ", or "));
}

void print_brief_work_problem(const attach::SamplingStats& sampling) {
  if (const auto& problem = sampling.brief_work_problem)
    print_fact("", fmt::format("{}; {}", problem->what(), problem->remedy()));
}

}  // namespace

void print_gaps(const output::Summary& summary, const SummaryDetails& details) {
  const Statistics& statistics = summary.statistics;
  // Those have their own lines.
  const bool is_explained =
      details.sampling.engine_problem || details.sampling.rings_were_full || details.sampling.nothing_stood_in;
  if (statistics.samples == 0 && !is_explained) {
    print_fact("Empty", why_empty(statistics, details));
    if (statistics.unsampled_s > 0) print_brief_work_problem(details.sampling);
  } else if (statistics.unsampled_s > 4 * worth_telling * statistics.sampled_s) {
    print_fact("No stack", fmt::format("{} went unseen, {} of the time{}", format_time(statistics.unsampled_s),
                                       percent(statistics.unsampled_s, statistics.sampled_s),
                                       details.sampling.engine_problem ? "" : why_unseen(statistics, details)));
    print_brief_work_problem(details.sampling);
  }
  std::size_t left = 5;
  for (const output::UnnamedModule& module : summary.modules_without_symbols) {
    // A runtime lies under every stack of its program, and so does each program of a whole box.
    const bool is_scaffold = module.is_runtime || (summary.busiest_processes.size() > 4 && module.total < 0.2);
    if ((is_scaffold ? module.self : module.total) < worth_telling && !log::shows(log::Level::detail)) continue;
    if (!log::shows(log::Level::detail) && left-- == 0) return print_fact("", "--verbose lists the other modules");
    print_fact("No names",
               fmt::format("{} ({} self, {} total)", module.path, percent(module.self), percent(module.total)));
    print_fact("", module.remedy);
  }
}

void print_warnings(const Statistics& statistics, const SummaryDetails& details) {
  if (const auto& problem = details.sampling.engine_problem)
    log::warning(fmt::format("{}; {}", problem->what(), problem->remedy()));
  if (const auto& problem = details.sampling.kernel_frames_problem)
    log::warning(fmt::format("--kernel added no functions: {}; {}", problem->what(), problem->remedy()));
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
  // Perf events do not wait for a tick.
  const bool needs_ticks = statistics.mode != "cpu" || statistics.event_samples <= 4 * statistics.stops ||
                           !details.runtimes.problems.empty();
  if (needs_ticks && missed > 100 && missed * 4 > statistics.ticks) {
    log::warning(fmt::format("{} of the ticks were missed; a slower --rate would lose less",
                             percent(missed, statistics.ticks + statistics.missed_ticks)));
  }
}

}  // namespace sampler::cli
