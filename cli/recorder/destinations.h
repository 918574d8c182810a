#pragma once

#include <optional>
#include <string>
#include <vector>

#include "attach/process.h"
#include "cli/options.h"
#include "output/error.h"

namespace sampler::cli {

// Where a recording goes.
class Destinations {
 public:
  // Tries each path now, while nothing is at stake. Throws UsageError or output::Error.
  explicit Destinations(OutputOptions options);

  struct Saved {
    std::vector<std::string> files;
    std::optional<output::Error> failure;  // the first; its remedy says where the profile went instead
  };

  // Writes all that can be written. If one cannot, the profile is kept under its default name somewhere else.
  Saved save(const output::Profile& profile, attach::ProcessId id) const;

 private:
  struct Destination {
    std::string path;
    const output::Format* format = nullptr;
  };

  std::vector<std::string> save_under_default_names(const output::Profile& profile, attach::ProcessId id,
                                                    const std::string& folder) const;
  std::string rescue(const output::Profile& profile, attach::ProcessId id) const;

  OutputOptions options_;
  std::vector<Destination> named_;
  std::vector<const output::Format*> default_formats_;
};

}  // namespace sampler::cli
