#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>

#include "attach/engine.h"
#include "cli/options.h"
#include "cli/recorder/destinations.h"
#include "cli/recorder/recording.h"
#include "cli/recorder/ring.h"

namespace sampler::cli {

// Wires the stages together: samples, counts, names, saves, and prints the summary.
class Recorder {
 public:
  // Shows a recording while it goes on. Either may be null.
  struct Display {
    std::function<void(Recording&)> show;  // on the worker's thread, a few times a second
    std::function<void()> close;           // before the summary
  };

  // Checks all that can be checked before the target is touched.
  explicit Recorder(const RecordOptions& options);

  // A line on the terminal that counts the samples.
  Display progress_line();

  bool needs_ptrace() const { return engine_->needs_ptrace(); }

  // By its id or name. Throws attach::Error.
  std::shared_ptr<attach::Process> open(const std::string& target) const;

  // After `record`: whether a thread of the target may be held until this program ends.
  bool may_still_hold() const { return may_still_hold_; }

  // `process` is null if it has exited already, which gives an empty profile. What was recorded is saved even if
  // this throws.
  void record(attach::ProcessId id, const std::shared_ptr<attach::Process>& process, const Display& display);

 private:
  // False if the worker got stuck.
  bool sample(const std::shared_ptr<attach::Process>& process, Recording& recording, const Display& display);
  void save_so_far(Recording& recording);
  Destinations::Saved save(const output::Profile& profile) const;
  void conclude(Recording& recording);

  const RecordOptions& options_;
  std::unique_ptr<attach::Engine> engine_;
  std::optional<Ring> ring_;
  std::optional<Destinations> destinations_;  // without a ring

  attach::ProcessId id_ = 0;
  bool shows_progress_ = false;
  bool may_still_hold_ = false;
  output::Summary summary_;
  SummaryDetails details_;
  std::exception_ptr failure_;
};

}  // namespace sampler::cli
