#pragma once

#include <cstdint>
#include <memory>

#include "attach/engine.h"
#include "cli/options.h"
#include "cli/recorder/destinations.h"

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
  const RecordOptions& options_;
  std::unique_ptr<attach::Engine> engine_;
  Destinations destinations_;
};

}  // namespace sampler::cli
