#pragma once

#include <optional>
#include <string>
#include <vector>

#include "attach/target/process.h"
#include "cli/options.h"
#include "output/base/error.h"

namespace sampler::cli {

class FileHook;

// Throws UsageError if there is none of that name.
const output::Format* format_from_flag(const std::string& name);

// The contents of a file. Throws output::Error also when memory runs out, so that the profile can still be rescued.
std::string render(const output::Format& format, const output::Profile& profile, const output::TextOptions& text);

// Where a recording goes.
class Destinations {
 public:
  // Tries each path now, while nothing is at stake. Throws UsageError or output::Error.
  // `hook`, which may be null, is told of each file that is written.
  explicit Destinations(OutputOptions options, FileHook* hook = nullptr);

  struct Saved {
    std::vector<std::string> files;
    std::optional<output::Error> failure;  // the first; its remedy says where the profile went instead
  };

  // Writes all of the -o files that can be written.
  Saved save_named(const output::Profile& profile) const;

  // For a profile that exists nowhere else. If a file fails, it is kept under its default name somewhere else.
  Saved save(const output::Profile& profile, attach::ProcessId id) const;

  // For a recording that goes on: streams are left for its end. Throws output::Error.
  std::vector<std::string> save_to_files(const output::Profile& profile, attach::ProcessId id) const;

  // Keeps a profile that could not be written, and returns the error with a remedy that says where.
  static output::Error rescue(const output::Profile& profile, attach::ProcessId id, const output::TextOptions& text,
                              const output::Error& failure, FileHook* hook);

 private:
  struct Destination {
    std::string path;
    const output::Format* format = nullptr;
  };

  void write(const Destination& to, const output::Profile& profile) const;

  OutputOptions options_;
  FileHook* hook_;
  std::vector<Destination> named_;
  std::vector<const output::Format*> default_formats_;
};

}  // namespace sampler::cli
