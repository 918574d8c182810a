#include "cli/export/destinations.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/export/file_hook.h"
#include "cli/export/file_names.h"
#include "cli/log.h"
#include "cli/memory_limit.h"
#include "cli/usage_error.h"
#include "output/io/files.h"
#include "output/io/paths.h"
#include "output/profile/measures.h"

namespace sampler::cli {
namespace {

namespace fs = std::filesystem;
using output::as_path;
using output::is_stream;

std::string list_formats() {
  std::vector<std::string> entries;
  for (const output::Format& format : output::all_formats()) {
    entries.push_back(fmt::format("{} ({})", format.name, fmt::join(format.extensions, " ")));
  }
  return fmt::format("{}", fmt::join(entries, ", "));
}

const output::Format* format_for(const std::string& path) {
  std::error_code ignored;
  const output::Format* format = output::format_of_path(path);
  if (format == nullptr && is_stream(path)) format = output::format_named("folded");
  if (format != nullptr) return format;
  // A folder is wrong whatever the format, and is reported as that.
  if (fs::is_directory(as_path(path), ignored)) output::check_writable(path);
  throw UsageError(fmt::format("cannot tell the format of '{}' from its extension", path),
                   "change the extension or pass --format: " + list_formats());
}

std::vector<const output::Format*> usual_formats() {
  return {output::format_named("pprof"), output::format_named("folded")};
}

// Stops at the first file that fails.
Destinations::Saved save_under_default_names(const output::Profile& profile, attach::ProcessId id,
                                             const std::string& folder,
                                             const std::vector<const output::Format*>& formats,
                                             const output::TextOptions& text, FileHook* hook) {
  Destinations::Saved saved;
  int number = 1;
  const auto name_for = [&](const output::Format* format) {
    return fmt::format("{}{}{}{}", folder, file_stem(id), number > 1 ? fmt::format("-{}", number) : "",
                       format->extensions.front());
  };
  const auto is_taken = [&](const output::Format* format) {
    std::error_code ignored;
    return fs::exists(fs::symlink_status(as_path(name_for(format)), ignored));
  };
  while (std::ranges::any_of(formats, is_taken)) ++number;
  try {
    for (const output::Format* format : formats) {
      const std::string contents = render(*format, profile, text);
      // Another recording of the same process may end at the same moment.
      while (!output::write_new_file(name_for(format), contents)) ++number;
      saved.files.push_back(name_for(format));
      if (hook != nullptr) hook->add(saved.files.back());
    }
  } catch (const output::Error& error) {
    saved.failure = error;
  }
  return saved;
}

}  // namespace

const output::Format* format_from_flag(const std::string& name) {
  if (const output::Format* format = output::format_named(name)) return format;
  throw UsageError(fmt::format("there is no format '{}'", name), "choose one of: " + list_formats());
}

std::string render(const output::Format& format, const output::Profile& profile,
                   const output::TextOptions& text) try {
  // A stored profile keeps all its measures.
  if (text.measure.empty() || format.name == "pprof" ||
      (profile.events.empty() && answers_to(profile.measure, text.measure)))
    return format.write(profile, text);
  try {
    return format.write(output::with_measure(profile, text.measure), text);
  } catch (const output::NoSuchMeasure& error) {
    // No runtime has answered, and the samples must not be lost for that.
    log::warning(fmt::format("{}, so the {} file shows time", error.what(), format.name));
    return format.write(profile, text);
  }
} catch (const std::bad_alloc&) {
  const output::Error shortage = out_of_memory();
  throw output::Error(fmt::format("cannot make the {} file: {}", format.name, shortage.what()), shortage.remedy());
}

Destinations::Destinations(OutputOptions options, FileHook* hook) : options_(std::move(options)), hook_(hook) {
  const output::Format* forced = options_.format.empty() ? nullptr : format_from_flag(options_.format);
  default_formats_ = usual_formats();
  if (forced != nullptr && options_.paths.empty()) default_formats_ = {forced};
  for (const std::string& path : options_.paths)
    named_.push_back({path, forced != nullptr ? forced : format_for(path)});
  // A reader that is slow must not keep the files from being written.
  std::stable_partition(named_.begin(), named_.end(), [](const Destination& to) { return !is_stream(to.path); });

  std::vector<std::string> paths = options_.paths;
  if (!options_.stats_path.empty()) paths.push_back(options_.stats_path);
  std::set<fs::path> distinct;
  for (const std::string& path : paths) {
    std::error_code error;
    const fs::path real = fs::weakly_canonical(fs::absolute(as_path(path), error), error);
    if (distinct.insert(error ? as_path(path) : real).second || path == "/dev/null" || path == "NUL") continue;
    throw UsageError(fmt::format("'{}' is given for two outputs", path), "give each output a path of its own");
  }
  for (const std::string& path : paths) output::check_writable(path);
  if (!named_.empty() || options_.only_on_request) return;
  try {
    output::check_writable("sampler-PID.pb.gz");
  } catch (const output::Error& error) {
    throw output::Error(error.what(), "change to a folder that you may write to, or name a file with -o");
  }
}

void Destinations::write(const Destination& to, const output::Profile& profile) const {
  output::write_file(to.path, render(*to.format, profile, options_.text));
  if (hook_ != nullptr) hook_->add(to.path);
}

std::vector<std::string> Destinations::save_to_files(const output::Profile& profile, attach::ProcessId id) const {
  std::vector<std::string> files;
  for (const Destination& to : named_) {
    if (is_stream(to.path)) continue;
    write(to, profile);
    files.push_back(to.path);
  }
  if (!files.empty()) return files;
  const Saved saved = save_under_default_names(profile, id, "", default_formats_, options_.text, hook_);
  if (saved.failure) throw output::Error(*saved.failure);
  return saved.files;
}

output::Error Destinations::rescue(const output::Profile& profile, attach::ProcessId id,
                                   const output::TextOptions& text, const output::Error& failure, FileHook* hook) {
  std::error_code ignored;
  for (const fs::path& folder :
       {fs::current_path(ignored), fs::temp_directory_path(ignored), fs::path("/var/tmp"), fs::path("/dev/shm")}) {
    const Saved saved = save_under_default_names(profile, id, output::as_text(folder / ""), usual_formats(),
                                                 {text.processes, text.threads, text.by}, hook);
    // The first of them has it all.
    if (!saved.files.empty())
      return {failure.what(), fmt::format("the profile was saved as {} instead", fmt::join(saved.files, " and "))};
  }
  return failure;
}

Destinations::Saved Destinations::save_named(const output::Profile& profile) const {
  Saved saved;
  for (const Destination& to : named_) {
    try {
      write(to, profile);
      if (to.path != output::standard_output) saved.files.push_back(to.path);
    } catch (const output::Error& error) {
      if (!saved.failure) saved.failure = error;
    }
  }
  return saved;
}

Destinations::Saved Destinations::save(const output::Profile& profile, attach::ProcessId id) const {
  const bool is_by_default = named_.empty() && !options_.only_on_request;
  Saved saved = is_by_default ? save_under_default_names(profile, id, "", default_formats_, options_.text, hook_)
                              : save_named(profile);
  if (!saved.failure) return saved;
  saved.failure =
      is_by_default && !saved.files.empty()
          ? output::Error(saved.failure->what(), fmt::format("the whole profile is in {}", saved.files.front()))
          : rescue(profile, id, options_.text, *saved.failure, hook_);
  return saved;
}

}  // namespace sampler::cli
