#pragma once

#include <cstdint>
#include <exception>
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
  enum class Progress : std::uint8_t { hidden, shown };

  // Checks all that can be checked before the target is touched.
  explicit Recorder(const RecordOptions& options);

  bool needs_ptrace() const { return engine_->needs_ptrace(); }

  // `process` is null if it has exited already, which gives an empty profile. What was recorded is saved even if
  // this throws.
  void record(attach::ProcessId id, const std::shared_ptr<attach::Process>& process, Progress progress);

 private:
  void sample(const std::shared_ptr<attach::Process>& process, Recording& recording);
  void save_so_far(Recording& recording);
  Destinations::Saved save(const output::Profile& profile) const;
  void conclude(Recording& recording);

  const RecordOptions& options_;
  std::unique_ptr<attach::Engine> engine_;
  std::optional<Ring> ring_;
  std::optional<Destinations> destinations_;  // without a ring

  attach::ProcessId id_ = 0;
  bool shows_progress_ = false;
  output::Summary summary_;
  SummaryDetails details_;
  std::exception_ptr failure_;
};

}  // namespace sampler::cli
