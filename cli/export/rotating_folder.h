#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "attach/target/process.h"
#include "cli/export/file_hook.h"
#include "cli/options.h"
#include "output/profile/profile.h"

namespace sampler::cli {

// A folder with one profile for each interval, of which the oldest go when it is over its size.
class RotatingFolder {
 public:
  // Makes the folder and tries it. Throws UsageError or output::Error.
  // `hook` is told of each file, and the file stays until the hook has done with it.
  RotatingFolder(const OutputOptions& options, FileHook& hook);

  const std::string& path() const { return folder_; }

  // Returns the file's path. Throws output::Error, and has then removed nothing.
  std::string add(const output::Profile& profile, attach::ProcessId id);

  // `add` does this too. The file that it wrote last always stays.
  void drop_oldest() const;

 private:
  const OutputOptions& options_;
  FileHook& hook_;
  const output::Format* format_;
  std::string folder_;
  std::string newest_;
};

}  // namespace sampler::cli
