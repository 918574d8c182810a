#include "cli/recorder/recorder.h"

#include <fmt/format.h>

#include "cli/exit_if_stuck.h"
#include "cli/log.h"
#include "cli/signals.h"
#include "cli/summary/running_summary.h"
#include "cli/terminal.h"
#include "cli/units.h"
#include "cli/usage_error.h"
#include "output/io/files.h"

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

}  // namespace

Recorder::Recorder(const RecordOptions& options) : options_(options), engine_(choose_engine(options.engine)) {
  if (options.sampling.every) {
    folder_.emplace(options.output);
    if (!options.output.stats_path.empty()) output::check_writable(options.output.stats_path);
  } else {
    destinations_.emplace(options.output);
  }
  engine_->prepare();
}

std::shared_ptr<attach::Process> Recorder::open(const std::string& target) const {
  const ExitIfStuck exit_if_stuck(target);
  return attach::open_process(target, options_.sampling.children, needs_ptrace());
}

WriterThread::Jobs Recorder::writing_jobs() {
  WriterThread::Jobs jobs = {[this](const Recording::Result& result) { return save_interval(result); }};
  if (shows_progress_) {
    jobs.show_progress = [this, start = attach::Clock::now()] {
      show_status_line(progress_text(options_.sampling, attach::Clock::now() - start, samples_));
    };
  }
  return jobs;
}

void Recorder::record(attach::ProcessId id, const std::shared_ptr<attach::Process>& process,
                      const Display& display) {
  id_ = id;
  shows_progress_ = display.has_progress_line && log::shows(log::Level::info);
  auto owned = std::make_unique<Pipeline>(options_, id, writing_jobs(), display.view, samples_, stop_requested());
  Pipeline& pipeline = *owned;
  Recording& recording = pipeline.finish(sample(process, pipeline.sink()));
  if (pipeline.failure()) failure_ = pipeline.failure();
  if (shows_progress_) show_status_line("");
  if (display.close) display.close();
  if (pipeline.is_stuck()) {
    // The kernel may yet write to it, for the thread that is stuck.
    [[maybe_unused]] const Pipeline* const left = owned.release();
  } else if (options_.naming.debuginfod && !may_still_hold()) {
    recording.fetch_debug_files(pipeline.modules());
  }
  conclude(recording);
  if (failure_) std::rethrow_exception(failure_);
}

attach::SamplingStats Recorder::sample(const std::shared_ptr<attach::Process>& process,
                                       attach::BatchSink& sink) try {
  attach::SamplingStats last = engine_->run(process, options_.sampling, sink, {stop_requested(), save_requested()});
  may_still_hold_ = last.may_still_hold;
  return last;
} catch (const std::exception&) {
  failure_ = std::current_exception();
  return {attach::Ending::asked, engine_->name(), attach::Clock::now()};
}

bool Recorder::save_interval(const Recording::Result& result) try {
  const std::vector<std::string> files =
      folder_ ? std::vector{folder_->add(result.profile, id_)} : destinations_->save_to_files(result.profile, id_);
  if (folder_) add_interval(summary_, details_, result.summary, result.details);
  if (shows_progress_) show_status_line("");
  log::info(fmt::format("Wrote {} ({})", fmt::join(files, ", "),
                        format_count(result.summary.statistics.samples, "sample")));
  return true;
} catch (const output::Error& error) {
  if (shows_progress_) show_status_line("");
  log::warning(fmt::format("{}; its samples are kept for the next file", error.what()));
  return false;
}

Destinations::Saved Recorder::save(const output::Profile& profile) const {
  if (destinations_) return destinations_->save(profile, id_);
  try {
    return {{folder_->add(profile, id_)}};
  } catch (const output::Error& error) {
    return {{}, Destinations::rescue(profile, id_, options_.output.text, error)};
  }
}

void Recorder::conclude(Recording& recording) {
  const Recording::Result result = recording.result();
  // A failed start has nothing to save, and must not replace an earlier file.
  if (failure_ && samples_ == 0 && result.profile.stacks.empty()) return;
  const Destinations::Saved saved = save(result.profile);
  if (saved.failure && !failure_) failure_ = std::make_exception_ptr(*saved.failure);
  add_interval(summary_, details_, result.summary, result.details);
  summary_.files = saved.files;
  keep_hottest(summary_.hottest);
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
