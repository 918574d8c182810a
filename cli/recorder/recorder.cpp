#include "cli/recorder/recorder.h"

#include <fmt/format.h>

#include "cli/log.h"
#include "cli/recorder/totals.h"
#include "cli/recorder/worker.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "cli/units.h"
#include "cli/usage_error.h"
#include "cli/watchdog.h"
#include "output/files.h"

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
    ring_.emplace(options.output);
    if (!options.output.stats_path.empty()) output::check_writable(options.output.stats_path);
  } else {
    destinations_.emplace(options.output);
  }
  engine_->prepare();
}

std::shared_ptr<attach::Process> Recorder::open(const std::string& target) const {
  const Watchdog watchdog(target);
  return attach::open_process(target, options_.sampling.children, needs_ptrace());
}

Recorder::Display Recorder::progress_line() {
  shows_progress_ = log::shows(log::Level::info);
  if (!shows_progress_) return {};
  const auto show = [this, start = attach::Clock::now()](const Recording& recording) {
    const std::uint64_t samples = summary_.statistics.samples + recording.samples();
    show_status_line(progress_text(options_.sampling, attach::Clock::now() - start, samples));
  };
  return {show, [] { show_status_line(""); }};
}

void Recorder::record(attach::ProcessId id, const std::shared_ptr<attach::Process>& process,
                      const Display& display) {
  id_ = id;
  auto owned = std::make_unique<Recording>(options_, id);
  Recording& recording = *owned;
  if (!sample(process, recording, display)) {
    // The kernel may yet write to it, for the worker.
    owned.release()->leave_target_alone();  // NOLINT(bugprone-unused-return-value)
  } else if (options_.naming.debuginfod && !may_still_hold()) {
    recording.fetch_debug_files();
  }
  conclude(recording);
  if (failure_) std::rethrow_exception(failure_);
}

bool Recorder::sample(const std::shared_ptr<attach::Process>& process, Recording& recording,
                      const Display& display) {
  const auto report = [&] {
    if (display.show) display.show(recording);
  };
  attach::SamplingStats last_part = {attach::Ending::asked, engine_->name(), attach::Clock::now()};
  Worker worker(recording, {report, [&] { save_so_far(recording); }}, stop_requested());
  try {
    last_part = engine_->run(process, options_.sampling, worker, {stop_requested(), save_requested()});
  } catch (const std::exception&) {
    failure_ = std::current_exception();
  }
  may_still_hold_ = last_part.may_still_hold;
  if (const std::exception_ptr of_worker = worker.finish()) failure_ = of_worker;
  if (worker.is_stuck()) last_part.engine_problem = attach::stuck_error(std::to_string(id_));
  recording.add(last_part);
  if (display.close) display.close();
  return !worker.is_stuck();
}

// On the worker's thread. If this fails, the samples stay for the next try.
void Recorder::save_so_far(Recording& recording) try {
  const Recording::Result result = recording.result();
  const std::vector<std::string> files =
      ring_ ? std::vector{ring_->add(result.profile, id_)} : destinations_->save_to_files(result.profile, id_);
  if (ring_) {
    add_interval(summary_, details_, result.summary, result.details);
    recording.start_afresh();
  }
  if (shows_progress_) show_status_line("");
  log::info(fmt::format("Wrote {} ({})", fmt::join(files, ", "),
                        format_count(result.summary.statistics.samples, "sample")));
} catch (const output::Error& error) {
  if (shows_progress_) show_status_line("");
  log::warning(fmt::format("{}; its samples are kept for the next file", error.what()));
}

Destinations::Saved Recorder::save(const output::Profile& profile) const {
  if (destinations_) return destinations_->save(profile, id_);
  try {
    return {{ring_->add(profile, id_)}};
  } catch (const output::Error& error) {
    return {{}, Destinations::rescue(profile, id_, options_.output.text, error)};
  }
}

void Recorder::conclude(Recording& recording) {
  const Recording::Result result = recording.result();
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
