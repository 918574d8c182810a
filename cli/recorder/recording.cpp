#include "cli/recorder/recording.h"

#include "cli/log.h"
#include "cli/naming/debuginfod.h"
#include "cli/naming/module_advice.h"
#include "cli/naming/profile_builder.h"
#include "cli/naming/unnamed_modules.h"
#include "cli/summary/core_summary.h"
#include "cli/summary/process_summary.h"
#include "cli/units.h"
#include "output/base/text.h"
#include "output/profile/measures.h"
#include "output/reports/wait_view.h"
#include "symbols/helper_process.h"

namespace sampler::cli {

void Recording::add(Interval interval) {
  recorded_.append(std::move(interval));
  ++intervals_added_;
}

void Recording::fetch_debug_files(symbols::ModuleSet& modules) {
  names_.name_again(Debuginfod(modules, options_.naming.debuginfod_timeout).complete(names_.files()));
}

void Recording::leave_target_alone() {
  reads_target_ = false;
  names_.leave_files_unread();
}

void Recording::give_up_on_target(const attach::Error& problem) {
  leave_target_alone();
  recorded_.sampling.value().engine_problem = problem;
}

void Recording::note_counts(output::Statistics& statistics, SummaryDetails& details) const {
  const Totals& totals = recorded_.totals;
  attach::Duration unsampled{};
  for (const Totals::Row& row : totals.rows()) {
    if (row.stack == StackTable::unsampled || row.stack == StackTable::not_stopped) unsampled += row.values.time;
    if (row.end == unwind::WalkEnd::root) {
      statistics.complete_stacks += row.values.samples;
    } else if (row.values.samples > 0) {
      details.incomplete[row.end] += row.values.samples;
    }
  }
  std::set<attach::ThreadId> threads;
  for (const Totals::LabelSet& set : totals.label_sets()) {
    if (set.thread && set.thread->thread_id != 0) threads.insert(set.thread->thread_id);
  }
  statistics.samples = totals.sum().samples;
  statistics.threads = threads.size();
  statistics.sampled_s = seconds(totals.sum().time);
  statistics.unsampled_s = seconds(unsampled);
  details.stacks_were_many = totals.is_full();
}

// If no runtime listened, there is no such measure. An empty one would say that nothing happened.
void Recording::add_events(output::Profile& profile) const {
  const unwind::RuntimeOptions& options = options_.runtimes;
  const std::array wanted = {options.allocations, options.exceptions, options.contention};
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    if (!wanted[index] || !recorded_.runtimes.has_events) continue;
    const auto kind = static_cast<unwind::EventKind>(index);
    output::Profile& events = profile.events.emplace_back(build_profile(recorded_.totals, names_, kind));
    events.measure = output::event_measures()[index].measure;
    events.period = output::event_measures()[index].period;
    // Weights are rounded as times are, and these may be bytes.
    if (profile.timeline)
      events.timeline =
          recorded_.event_times.timeline(recorded_.sampling.value(), {}, recorded_.totals.rows_of(kind));
  }
}

Recording::Result Recording::result() {
  const attach::SamplingStats& sampling = recorded_.sampling.value();
  const unwind::RuntimeReport& runtimes = recorded_.runtimes;
  names_.name_all();
  Result made = {build_profile(recorded_.totals, names_)};
  output::Profile& profile = made.profile;
  profile.measure.name = options_.sampling.mode == attach::Mode::cpu ? "cpu" : "wall";
  profile.period = options_.sampling.period.count();
  profile.duration = sampling.duration;
  profile.started = std::chrono::system_clock::now().time_since_epoch() - (attach::Clock::now() - sampling.end) -
                    sampling.duration;
  profile.host = output::printable(attach::host_name());
  if (options_.keeps_times())
    profile.timeline = recorded_.times.timeline(sampling, options_.sampling.period, recorded_.totals.rows_of({}));
  add_events(profile);

  UnnamedCode unnamed = find_unnamed_code(recorded_.totals, names_, !reads_files());
  made.summary = {{{}, profile.measure.name, {}, id_, seconds(options_.sampling.period)},
                  output::hot_functions(profile),
                  std::move(unnamed.modules),
                  find_unoptimised(profile)};
  made.details.runtimes = {options_.runtimes,        runtimes.knows_collections,
                           runtimes.has_events,      runtimes.problems,
                           runtimes.hidden_inlining, find_event_sites(profile, options_.output.text.own)};
  made.details.sampling = sampling;
  if (options_.sampling.mode == attach::Mode::wall) made.details.not_idle = output::busy_places(profile);
  made.details.threads_were_filtered = static_cast<bool>(options_.sampling.wants_thread);
  output::Statistics& statistics = made.summary.statistics;
  note_sampling(sampling, statistics);
  note_counts(statistics, made.details);
  note_core_use(profile, statistics, made.details);
  note_processes(profile, made.summary, made.details);
  note_runtimes(runtimes, profile, statistics);
  statistics.unnamed_frames = unnamed.frames;
  cpu_at_result_ = attach::own_cpu_time() + symbols::HelperProcess::cpu_time();
  statistics.profiler_cpu_s = seconds(cpu_at_result_ - cpu_before_);
  profile.statistics = statistics;
  return made;
}

void Recording::start_afresh() {
  constexpr std::size_t most_warnings = 100;
  recorded_ = {.modules_were_many = recorded_.modules_were_many, .methods_were_many = recorded_.methods_were_many};
  cpu_before_ = cpu_at_result_;
  const std::uint64_t remembered = options_.intervals_remembered();
  if (intervals_added_ < last_forgetting_ + remembered) return;
  last_forgetting_ = intervals_added_;
  for (const auto& module : names_.forget_before(intervals_added_ + 1 - remembered)) {
    if (!reads_files() || earlier_warnings_.size() >= most_warnings) break;
    for (std::string& warning : warnings_about(*module)) earlier_warnings_.insert(std::move(warning));
  }
}

void Recording::warn_of_problems() const {
  if (recorded_.modules_were_many) {
    log::warning("code was mapped from more than " + format_count(symbols::ModuleSet::most_modules, "file") +
                 ", which is the limit; the rest is [anonymous code]");
  }
  if (recorded_.methods_were_many) {
    log::warning("more than " + format_count(symbols::JitModule::most_methods, "generated method") +
                 " were sampled, which is the limit; the rest is [anonymous code]");
  }
  if (!reads_files()) return;
  for (const std::string& warning : earlier_warnings_) log::warning(warning);
  for (const auto& module : names_.files()) {
    for (const std::string& warning : warnings_about(*module)) {
      if (!earlier_warnings_.contains(warning)) log::warning(warning);
    }
  }
}

}  // namespace sampler::cli
