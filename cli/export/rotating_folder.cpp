#include "cli/export/rotating_folder.h"

#include <fmt/chrono.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/export/destinations.h"
#include "cli/export/file_names.h"
#include "cli/usage_error.h"
#include "output/io/files.h"
#include "output/io/paths.h"

namespace sampler::cli {

namespace fs = std::filesystem;
using output::as_path;
using output::as_text;

namespace {

// The time in the name of a rotated profile, whichever process it was of: a service that restarts gets a new id.
std::optional<std::string> time_in_file_name(const std::string& name) {
  static const RE2 our_name(std::string(file_stem_pattern) + R"(-(\d{8}T\d{6}\.\d{3})Z(\..+))");
  std::string time;
  std::string extension;
  const auto is_its_format = [&](const output::Format& format) { return format.extensions.front() == extension; };
  if (RE2::FullMatch(name, our_name, &time, &extension) &&
      std::ranges::any_of(output::all_formats(), is_its_format))
    return time;
  return std::nullopt;
}

}  // namespace

RotatingFolder::RotatingFolder(const OutputOptions& options, FileHook& hook)
    : options_(options),
      hook_(hook),
      format_(format_from_flag(options.format.empty() ? "pprof" : options.format)),
      folder_(options.paths.empty() ? "." : options.paths.front()) {
  std::error_code error;
  const bool looks_like_file = output::format_of_path(folder_) != nullptr || folder_ == output::standard_output ||
                               fs::exists(as_path(folder_), error);
  if (options.paths.size() > 1 || (looks_like_file && !fs::is_directory(as_path(folder_), error))) {
    throw UsageError("with --every, --when or --keep, -o names one folder",
                     "write it like -o profiles; --format chooses the kind of file");
  }
  fs::create_directories(as_path(folder_), error);
  if (error)
    throw output::Error(fmt::format("cannot make the folder '{}': {}", folder_, error.message()),
                        "choose a place that you may write to");
  output::check_writable(as_text(as_path(folder_) / "sampler-PID.pb.gz"));
}

std::string RotatingFolder::add(const output::Profile& profile, attach::ProcessId id) {
  const std::string contents = render(*format_, profile, options_.text);
  for (auto start = std::chrono::duration_cast<std::chrono::milliseconds>(profile.started).count();; ++start) {
    std::string path = as_text(as_path(folder_) / fmt::format("{}-{:%Y%m%dT%H%M%S}.{:03}Z{}", file_stem(id),
                                                              fmt::gmtime(static_cast<std::time_t>(start / 1000)),
                                                              start % 1000, format_->extensions.front()));
    if (!output::write_new_file(path, contents)) continue;
    newest_ = path;
    hook_.add(path);
    drop_oldest();
    return path;
  }
}

void RotatingFolder::drop_oldest() const {
  if (!options_.keep_bytes || newest_.empty()) return;
  // After the clock was set back, the new file is not the last by its name.
  std::set<fs::path> spared = {as_path(newest_).filename()};
  for (const std::string& path : hook_.unfinished()) spared.insert(as_path(path).filename());
  std::multimap<std::string, std::pair<fs::path, std::uint64_t>> by_time;
  std::uint64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator entry(as_path(folder_), error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::uint64_t size = entry->file_size(error);
    const auto time = time_in_file_name(as_text(entry->path().filename()));
    if (error || !time) continue;
    total += size;
    if (!spared.contains(entry->path().filename())) by_time.emplace(*time, std::pair(entry->path(), size));
  }
  for (auto oldest = by_time.begin(); oldest != by_time.end() && total > *options_.keep_bytes; ++oldest) {
    if (fs::remove(oldest->second.first, error)) total -= oldest->second.second;
  }
}

}  // namespace sampler::cli
