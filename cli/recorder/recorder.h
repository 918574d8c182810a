#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>

#include "attach/command.h"
#include "attach/engine.h"
#include "cli/export/destinations.h"
#include "cli/export/rotating_folder.h"
#include "cli/options.h"
#include "cli/recorder/flight_recorder.h"
#include "cli/recorder/pipeline.h"
#include "cli/targets.h"

namespace sampler::cli {

// Wires the stages together: samples, counts, names, saves, and prints the summary.
class Recorder {
 public:
  // Shows a recording while it goes on.
  struct Display {
    bool has_progress_line = false;  // on the terminal, which counts the samples
    LiveView view;                   // may be null; called on the naming thread
    std::function<void()> close;     // may be null; called before the summary
  };

  // Checks all that can be checked before the target is touched.
  explicit Recorder(const RecordOptions& options);

  // Each throws attach::Error.
  Targets open(const TargetWords& words) const;
  Targets start(attach::Command& command);

  // After `record`: whether a thread of the target may be held until this program ends.
  bool may_still_hold() const { return may_still_hold_; }

  // What was recorded is saved even if this throws.
  void record(const Targets& targets, const Display& display);

 private:
  WriterThread::Jobs writing_jobs();
  attach::SamplingStats sample(const Targets& targets, attach::BatchSink& sink);
  bool save_interval(Recording::Result result);
  void keep_in_flight(Recording::Result interval);
  void save_meanwhile(Recording::Result& result, const std::string& occasion);
  Destinations::Saved save(const output::Profile& profile);
  void conclude(Recording& recording);
  void clear_progress() const;

  const RecordOptions& options_;
  attach::SamplingOptions sampling_ = options_.sampling;
  FileHook on_file_;
  std::unique_ptr<attach::Engine> engine_;
  std::optional<RotatingFolder> folder_;
  std::optional<Destinations> destinations_;  // without that

  attach::ProcessId id_ = 0;
  bool shows_progress_ = false;
  bool may_still_hold_ = false;
  std::atomic<std::uint64_t> samples_ = 0;
  // The writer thread owns these while it lives.
  std::optional<FlightRecorder> flight_;
  bool has_rescued_ = false;
  output::Summary summary_;
  SummaryDetails details_;
  std::exception_ptr failure_;
};

}  // namespace sampler::cli
