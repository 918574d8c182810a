#include "cli/recorder/recorder.h"

#include <fmt/format.h>

#include <set>

#include "cli/log.h"
#include "cli/recorder/profile_builder.h"
#include "cli/recorder/summary.h"
#include "cli/recorder/unnamed_modules.h"
#include "cli/recorder/worker.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "cli/units.h"
#include "cli/usage_error.h"
#include "output/files.h"
#include "output/reports/hot_functions.h"

namespace sampler::cli {
namespace {

std::unique_ptr<attach::Engine> choose_engine(const std::string& name) {
  std::vector<std::string> names;
  for (auto& engine : attach::available_engines()) {
    if (name == engine->name()) return std::move(engine);
    names.emplace_back(engine->name());
  }
  throw UsageError(fmt::format("there is no engine '{}' here", name),
                   fmt::format("choose one of: {}", fmt::join(names, ", ")));
}

std::string progress_line(const attach::SamplingOptions& options, attach::Duration elapsed, std::uint64_t samples) {
  if (elapsed < options.delay) return fmt::format("  starting in {:.1f} s", seconds(options.delay - elapsed));
  return fmt::format("  {:.1f} s{}, {} (Ctrl-C stops and saves)", seconds(elapsed - options.delay),
                     options.duration ? " of " + format_time(seconds(*options.duration)) : "",
                     format_count(samples, "sample"));
}

void note_sampling(const attach::SamplingStats& sampling, output::Statistics& statistics) {
  using attach::Ending;
  statistics.ended_by = sampling.ending == Ending::duration ? "duration"
                        : sampling.ending == Ending::asked  ? "signal"
                                                            : "exit";
  statistics.duration_s = seconds(sampling.duration);
  statistics.ticks = sampling.ticks;
  statistics.missed_ticks = sampling.missed_ticks;
  statistics.processes = sampling.processes;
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

void note_counts(const StackCounts& counts, output::Statistics& statistics, SummaryDetails& details) {
  std::set<std::string_view> threads;
  attach::Duration sampled{};
  attach::Duration unsampled{};
  for (const StackCounts::Tally& tally : counts.tallies()) {
    sampled += tally.time;
    if (tally.leaf == StackCounts::unsampled || tally.leaf == StackCounts::not_stopped) unsampled += tally.time;
    if (tally.end == unwind::WalkEnd::root) {
      statistics.complete_stacks += tally.samples;
    } else if (tally.samples > 0) {
      details.incomplete[tally.end] += tally.samples;
    }
    const output::Labels& labels = counts.label_sets()[tally.labels];
    if (const auto id = labels.find(output::label::thread_id); id != labels.end()) threads.insert(id->second);
  }
  statistics.samples = counts.samples();
  statistics.threads = threads.size();
  statistics.sampled_s = seconds(sampled);
  statistics.unsampled_s = seconds(unsampled);
}

std::vector<output::HotFunction> hottest_of(const output::Profile& profile) {
  const std::size_t most = log::shows(log::Level::detail) ? 32 : 10;
  std::vector<output::HotFunction> rows = output::hot_functions(profile);
  std::erase_if(rows, [](const output::HotFunction& row) { return row.self <= 0; });
  rows.resize(std::min(rows.size(), most));
  return rows;
}

}  // namespace

Recorder::Recorder(const RecordOptions& options)
    : options_(options), engine_(choose_engine(options.engine)), destinations_(options.output) {
  engine_->prepare();
}

void Recorder::record(attach::ProcessId id, const std::shared_ptr<attach::Process>& process, Progress progress) {
  const attach::SamplingOptions& sampling = options_.sampling;
  symbols::ModuleSet modules(options_.naming.debug_folders);
  FrameNames names(modules, options_.naming.no_symbols);
  StackCounts counts(modules, names);
  const auto started = std::chrono::system_clock::now().time_since_epoch() + sampling.delay;
  const attach::Time start = attach::Clock::now();
  const bool shows_progress = progress == Progress::shown && log::shows(log::Level::info);
  const auto report = [&] {
    if (shows_progress) show_status_line(progress_line(sampling, attach::Clock::now() - start, counts.samples()));
  };

  attach::SamplingStats sampled = {attach::Ending::asked, engine_->name()};
  std::exception_ptr failure;
  Worker worker(counts, names, report, stop_requested());
  try {
    sampled = engine_->run(process, sampling, worker, stop_requested());
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  if (const std::exception_ptr of_worker = worker.finish()) failure = of_worker;
  names.name_all();
  if (shows_progress) show_status_line("");

  output::Profile profile = build_profile(counts, names, modules);
  profile.time_kind = sampling.mode == attach::Mode::cpu ? "cpu" : "wall";
  profile.period = sampling.period;
  profile.started = started;
  profile.duration = sampled.duration;

  UnnamedCode unnamed = find_unnamed_code(counts, names, modules, options_.naming.no_symbols);
  output::Summary summary = {{std::string(sampled.engine), profile.time_kind, {}, id, seconds(sampling.period)},
                             hottest_of(profile),
                             std::move(unnamed.modules)};
  SummaryDetails details = {
      {}, sampled.shortened_threads, static_cast<bool>(sampling.wants_thread), sampled.kernel_time_unseen};
  note_sampling(sampled, summary.statistics);
  note_counts(counts, summary.statistics, details);
  summary.statistics.unnamed_frames = unnamed.frames;
  summary.statistics.profiler_cpu_s = seconds(attach::own_cpu_time());
  profile.statistics = summary.statistics;

  const Destinations::Saved saved = destinations_.save(profile, id);
  summary.files = saved.files;
  if (saved.failure && !failure) failure = std::make_exception_ptr(*saved.failure);
  try {
    if (!options_.output.stats_path.empty())
      output::write_file(options_.output.stats_path, output::summary_json(summary));
  } catch (const output::Error&) {
    if (!failure) failure = std::current_exception();
  }
  print_summary(summary, details);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sampler::cli
