#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "attach/target/process.h"
#include "cli/options.h"
#include "output/profile/profile.h"

namespace sampler::cli {

// A folder with one profile for each interval, of which the oldest go when it is over its size.
class RotatingFolder {
 public:
  // Makes the folder and tries it. Throws UsageError or output::Error.
  explicit RotatingFolder(const OutputOptions& options);

  const std::string& path() const { return folder_; }

  // Returns the file's path. Throws output::Error, and has then removed nothing.
  std::string add(const output::Profile& profile, attach::ProcessId id) const;

 private:
  void drop_oldest(const std::string& new_file) const;

  const OutputOptions& options_;
  const output::Format* format_;
  std::string folder_;
};

}  // namespace sampler::cli
