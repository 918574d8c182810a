#include "cli/recorder/recording.h"

#include <set>

#include "cli/debuginfod.h"
#include "cli/log.h"
#include "cli/module_advice.h"
#include "cli/recorder/profile_builder.h"
#include "cli/recorder/unnamed_modules.h"
#include "cli/units.h"
#include "output/reports/report.h"
#include "symbols/helper_process.h"

namespace sampler::cli {
namespace {

attach::Duration profiler_cpu_time() { return attach::own_cpu_time() + symbols::HelperProcess::cpu_time(); }

}  // namespace

Recording::Recording(const RecordOptions& options, attach::ProcessId id)
    : options_(options),
      id_(id),
      modules_(options.naming.debug_folders),
      names_(modules_, options.naming.no_symbols),
      walker_(modules_, options.runtimes),
      counts_(names_) {}

void Recording::add(WalkedBatch& batch) {
  counts_.add(batch);
  if (batch.last) walker_.finish(batch, runtimes_);
}

void Recording::add(const attach::SamplingStats& stats) {
  sampled_.append(stats);
  ended_ = std::chrono::system_clock::now().time_since_epoch() - (attach::Clock::now() - stats.end);
}

void Recording::fetch_debug_files() {
  names_.forget_modules(Debuginfod(modules_, options_.naming.debuginfod_timeout).complete(names_.used_modules()));
}

void Recording::leave_target_alone() {
  reads_target_ = false;
  names_.leave_files_unread();
}

void Recording::note_counts(output::Statistics& statistics, SummaryDetails& details) const {
  std::set<std::string_view> threads;
  attach::Duration sampled{};
  attach::Duration unsampled{};
  for (const StackCounts::Tally& tally : counts_.tallies()) {
    if (tally.is_empty()) continue;
    sampled += tally.time;
    if (tally.leaf == StackCounts::unsampled || tally.leaf == StackCounts::not_stopped) unsampled += tally.time;
    if (tally.end == unwind::WalkEnd::root) {
      statistics.complete_stacks += tally.samples;
    } else if (tally.samples > 0) {
      details.incomplete[tally.end] += tally.samples;
    }
    const output::Labels& labels = counts_.label_sets()[tally.labels];
    if (const auto id = labels.find(output::label::thread_id); id != labels.end()) threads.insert(id->second);
  }
  statistics.samples = counts_.samples();
  statistics.threads = threads.size();
  statistics.sampled_s = seconds(sampled);
  statistics.unsampled_s = seconds(unsampled);
  details.stacks_were_many = counts_.is_full();
}

Recording::Result Recording::result() {
  if (reads_target_) walker_.add_to(runtimes_);
  names_.name_all();
  Result made = {build_profile(counts_, counts_.tallies(), names_, modules_)};
  output::Profile& profile = made.profile;
  profile.measure.name = options_.sampling.mode == attach::Mode::cpu ? "cpu" : "wall";
  profile.period = options_.sampling.period.count();
  profile.started = ended_ - sampled_.duration;
  profile.duration = sampled_.duration;

  UnnamedCode unnamed = find_unnamed_code(counts_, names_, modules_, options_.naming.no_symbols || !reads_target_);
  made.summary = {{{}, profile.measure.name, {}, id_, seconds(options_.sampling.period)},
                  output::hot_functions(profile),
                  std::move(unnamed.modules),
                  find_unoptimised(profile)};
  made.details.runtimes = {options_.runtimes, runtimes_.knows_collections, runtimes_.has_events, runtimes_.problems,
                           runtimes_.hidden_inlining};
  made.details.sampling = sampled_;
  made.details.threads_were_filtered = static_cast<bool>(options_.sampling.wants_thread);
  output::Statistics& statistics = made.summary.statistics;
  note_sampling(sampled_, statistics);
  note_counts(statistics, made.details);
  note_runtimes(runtimes_, profile, statistics);
  statistics.unnamed_frames = unnamed.frames;
  statistics.profiler_cpu_s = seconds(profiler_cpu_time() - cpu_before_);
  profile.statistics = statistics;
  return made;
}

output::Profile Recording::latest() {
  names_.name_all();
  at_latest_.resize(counts_.tallies().size());
  std::vector<StackCounts::Tally> gains;
  for (std::size_t index = 0; index < at_latest_.size(); ++index) {
    StackCounts::Tally gain = counts_.tallies()[index];
    const StackCounts::Tally before = std::exchange(at_latest_[index], gain);
    if (gain.time <= before.time) continue;
    gain.time -= before.time;
    gain.samples -= std::min(gain.samples, before.samples);
    gains.push_back(gain);
  }
  return build_profile(counts_, gains, names_, modules_);
}

void Recording::start_afresh() {
  at_latest_.clear();
  counts_.start_afresh();
  walker_.start_afresh();
  runtimes_ = {};
  sampled_ = {};
  cpu_before_ = profiler_cpu_time();
}

void Recording::warn_of_problems() {
  if (modules_.is_full()) {
    log::warning("code was mapped from more than " + format_count(symbols::ModuleSet::most_modules, "file") +
                 ", which is the limit; the rest is [anonymous code]");
  }
  if (modules_.jit().is_full()) {
    log::warning("more than " + format_count(symbols::JitModule::most_methods, "generated method") +
                 " were sampled, which is the limit; the rest is [anonymous code]");
  }
  if (options_.naming.no_symbols || !reads_target_) return;
  for (const symbols::ModuleId id : names_.used_modules()) cli::warn_of_problems(modules_[id]);
}

}  // namespace sampler::cli
