#include "cli/recorder/recorder.h"

#include <fmt/format.h>

#include "cli/export/user_labels.h"
#include "cli/log.h"
#include "cli/signals.h"
#include "cli/summary/hot_tables.h"
#include "cli/summary/running_summary.h"
#include "cli/terminal.h"
#include "cli/units.h"
#include "cli/usage_error.h"
#include "output/io/files.h"
#include "output/io/paths.h"
#include "output/timeline/spikes.h"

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

std::string progress_text(const attach::SamplingOptions& options, attach::Duration elapsed, std::uint64_t samples) {
  if (elapsed < options.delay) return fmt::format("  starting in {:.1f} s", seconds(options.delay - elapsed));
  return fmt::format("  {:.1f} s{}, {} (Ctrl-C stops and saves)", seconds(elapsed - options.delay),
                     options.duration ? " of " + format_time(seconds(*options.duration)) : "",
                     format_count(samples, "sample"));
}

void keep_hottest(std::vector<output::HotFunction>& rows) {
  const std::size_t most = log::shows(log::Level::detail) ? 32 : 10;
  std::erase_if(rows, [](const output::HotFunction& row) { return row.self < 0.0005; });
  rows.resize(std::min(rows.size(), most));
}

bool writes_into_folder(const RecordOptions& options) {
  if (!options.flight.last) return options.sampling.every.has_value();
  const std::vector<std::string>& paths = options.output.paths;
  if (!options.flight.conditions.empty() || options.output.keep_bytes) return true;
  if (paths.size() != 1 || output::is_stream(paths.front())) return false;
  const std::filesystem::path path = output::as_path(paths.front());
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored) || !path.has_filename() ||
         (!path.has_extension() && options.output.format.empty());
}

// These take time, so they come after the files are written.
void add_findings(Recording::Result& result, const output::TextOptions& text) {
  result.summary.hottest_own = output::hot_own_functions(result.profile, text.own);
  result.summary.spikes = output::records_of(result.profile, output::find_spikes(result.profile));
}

}  // namespace

Recorder::Recorder(const RecordOptions& options)
    : options_(options),
      on_file_(options.output, [this] { clear_progress(); }),
      engine_(choose_engine(options.engine)) {
  if (options.flight.last) flight_.emplace(options);
  if (writes_into_folder(options)) {
    folder_.emplace(options.output, on_file_);
    if (!options.output.stats_path.empty()) output::check_writable(options.output.stats_path);
  } else {
    destinations_.emplace(options.output, &on_file_);
  }
  engine_->prepare();
}

Targets Recorder::open(const TargetWords& words) const {
  return open_targets(words, options_.sampling.selector, options_.sampling.children, engine_->needs_ptrace());
}

Targets Recorder::start(attach::Command& command) {
  engine_->expect(command.id(), options_.sampling);
  Targets targets = {.id = command.id()};
  if (auto process = command.open(engine_->needs_ptrace())) targets.processes.push_back(std::move(process));
  return targets;
}

void Recorder::clear_progress() const {
  if (shows_progress_) show_status_line("");
}

WriterThread::Jobs Recorder::writing_jobs() {
  WriterThread::Jobs jobs = {[this](Recording::Result result) { return save_interval(std::move(result)); }};
  if (shows_progress_) {
    jobs.show_progress = [this, start = attach::Clock::now()] {
      show_status_line(progress_text(options_.sampling, attach::Clock::now() - start, samples_));
    };
  }
  return jobs;
}

void Recorder::record(const Targets& targets, const Display& display) {
  id_ = targets.id;
  // A view shows the engine's statistics too, which come with the end of an interval.
  if (display.view) sampling_.every = std::max<attach::Duration>(std::chrono::seconds(1), sampling_.period);
  shows_progress_ = display.has_progress_line && log::shows(log::Level::info);
  auto owned = std::make_unique<Pipeline>(options_, id_, writing_jobs(), display.view, samples_, stop_requested());
  Pipeline& pipeline = *owned;
  Recording& recording = pipeline.finish(sample(targets, pipeline.sink()));
  if (pipeline.failure()) failure_ = pipeline.failure();
  on_file_.hold_reports();
  clear_progress();
  if (display.close) display.close();
  if (pipeline.is_stuck()) {
    // The kernel may yet write to it, for the thread that is stuck.
    [[maybe_unused]] const Pipeline* const left = owned.release();
  } else if (options_.naming.debuginfod && !may_still_hold()) {
    recording.fetch_debug_files(pipeline.modules());
  }
  conclude(recording);
  // A thread of the target that is held is let go only when we exit.
  on_file_.finish(!may_still_hold());
  if (folder_) folder_->drop_oldest();
  if (failure_) std::rethrow_exception(failure_);
}

attach::SamplingStats Recorder::sample(const Targets& targets, attach::BatchSink& sink) try {
  attach::SamplingStats last =
      engine_->run(targets.processes, sampling_, sink, {stop_requested(), save_requested()});
  last.refusals.add(targets.refusals);
  may_still_hold_ = last.may_still_hold;
  return last;
} catch (const std::exception&) {
  failure_ = std::current_exception();
  return {attach::Ending::asked, engine_->name(), attach::Clock::now()};
}

// Throws output::Error.
void Recorder::save_meanwhile(Recording::Result& result, const std::string& occasion) {
  label_samples(result.profile, options_.output.labels);
  const std::vector<std::string> files =
      folder_ ? std::vector{folder_->add(result.profile, id_)} : destinations_->save_to_files(result.profile, id_);
  add_findings(result, options_.output.text);
  clear_progress();
  log::info(fmt::format("Wrote {} ({}){}", fmt::join(files, ", "),
                        format_count(result.summary.statistics.samples, "sample"), occasion));
  // `top` has room for one line.
  if (!options_.output.only_on_request) print_spike(result.summary.spikes);
}

bool Recorder::save_interval(Recording::Result result) try {
  if (flight_) {
    keep_in_flight(std::move(result));
    return true;
  }
  save_meanwhile(result, "");
  if (folder_) add_interval(summary_, details_, result.summary, result.details);
  return true;
} catch (const output::Error& error) {
  clear_progress();
  log::warning(fmt::format("{}; its samples are kept for the next file", error.what()));
  return false;
}

void Recorder::keep_in_flight(Recording::Result interval) {
  const bool was_requested = interval.details.sampling.was_requested;
  const std::optional<output::Triggers::Onset> onset = flight_.value().add(std::move(interval));
  if (!onset && !was_requested) return;
  Recording::Result result = flight_.value().contents(onset ? &*onset : nullptr);
  try {
    save_meanwhile(
        result, onset ? fmt::format(", as {} held at {}", onset->condition,
                                    output::format_date(result.profile, flight_.value().time_in_contents(*onset)))
                      : "");
  } catch (const output::Error& error) {
    // The ring moves on, so this is the only copy. A recording of days must not fill other disks, though.
    const output::Error told =
        std::exchange(has_rescued_, true)
            ? error
            : Destinations::rescue(result.profile, id_, options_.output.text, error, &on_file_);
    clear_progress();
    log::warning(fmt::format("{}; {}", told.what(), told.remedy()));
  }
}

Destinations::Saved Recorder::save(const output::Profile& profile) {
  if (destinations_) return destinations_->save(profile, id_);
  try {
    return {{folder_->add(profile, id_)}};
  } catch (const output::Error& error) {
    return {{}, Destinations::rescue(profile, id_, options_.output.text, error, &on_file_)};
  }
}

void Recorder::conclude(Recording& recording) {
  Recording::Result result = recording.result();
  // A failed start has nothing to save, and must not replace an earlier file.
  if (failure_ && samples_ == 0 && result.profile.stacks.empty()) return;
  if (flight_) {
    const std::optional<output::Triggers::Onset> onset = flight_->add(std::move(result));
    result = flight_->contents(onset ? &*onset : flight_->waiting());
  }
  label_samples(result.profile, options_.output.labels);
  const Destinations::Saved saved = save(result.profile);
  if (saved.failure && !failure_) failure_ = std::make_exception_ptr(*saved.failure);
  add_findings(result, options_.output.text);
  add_interval(summary_, details_, result.summary, result.details);
  summary_.files = saved.files;
  for (const std::string& file : saved.files) {
    if (output::format_of_path(file) == output::format_named("pprof"))
      details_.stored_in = folder_ && !flight_ ? folder_->path() : file;
  }
  details_.libraries_hide_own_code = libraries_hide_own_code(summary_, details_);
  keep_hottest(summary_.hottest);
  keep_hottest(summary_.hottest_own);
  try {
    if (!options_.output.stats_path.empty())
      output::write_file(options_.output.stats_path, output::summary_json(summary_));
  } catch (const output::Error&) {
    if (!failure_) failure_ = std::current_exception();
  }
  print_summary(summary_, details_);
  recording.warn_of_problems();
}

}  // namespace sampler::cli
