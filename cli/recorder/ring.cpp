#include "cli/recorder/ring.h"

#include <fmt/chrono.h>
#include <re2/re2.h>

#include <map>

#include "cli/recorder/destinations.h"
#include "cli/usage_error.h"
#include "output/files.h"
#include "output/paths.h"

namespace sampler::cli {

namespace fs = std::filesystem;
using output::as_path;
using output::as_text;

Ring::Ring(const OutputOptions& options)
    : options_(options),
      format_(format_from_flag(options.format.empty() ? "pprof" : options.format)),
      folder_(options.paths.empty() ? "." : options.paths.front()) {
  std::error_code error;
  const bool looks_like_file = output::format_of_path(folder_) != nullptr || folder_ == output::standard_output ||
                               fs::exists(as_path(folder_), error);
  if (options.paths.size() > 1 || (looks_like_file && !fs::is_directory(as_path(folder_), error))) {
    throw UsageError("with --every, -o names one folder",
                     "write it like -o profiles; --format chooses the kind of file");
  }
  fs::create_directories(as_path(folder_), error);
  if (error)
    throw output::Error(fmt::format("cannot make the folder '{}': {}", folder_, error.message()),
                        "choose a place that you may write to");
  output::check_writable(as_text(as_path(folder_) / "sampler-PID.pb.gz"));
}

std::string Ring::add(const output::Profile& profile, attach::ProcessId id) const {
  const std::string contents = format_->write(profile, options_.text);
  // First, so that the folder is never over its size, and a full disk gets room.
  drop_oldest(contents.size());
  for (auto start = std::chrono::duration_cast<std::chrono::milliseconds>(profile.started).count();; ++start) {
    std::string path = as_text(as_path(folder_) / fmt::format("sampler-{}-{:%Y%m%dT%H%M%S}.{:03}Z{}", id,
                                                              fmt::gmtime(static_cast<std::time_t>(start / 1000)),
                                                              start % 1000, format_->extensions.front()));
    if (output::write_new_file(path, contents)) return path;
  }
}

void Ring::drop_oldest(std::uint64_t room_needed) const {
  if (!options_.keep_bytes) return;
  // Only what a ring wrote, whichever process it was of: a service that restarts gets a new id.
  const RE2 ring_name(R"(sampler-\d+-(\d{8}T\d{6}\.\d{3})Z\.[a-z.]+)");
  std::multimap<std::string, std::pair<fs::path, std::uint64_t>> by_time;
  std::uint64_t total = room_needed;
  std::error_code error;
  for (fs::directory_iterator entry(as_path(folder_), error); entry != fs::directory_iterator();
       entry.increment(error)) {
    std::string time;
    const std::uint64_t size = entry->file_size(error);
    if (error || !RE2::FullMatch(as_text(entry->path().filename()), ring_name, &time)) continue;
    by_time.emplace(time, std::pair(entry->path(), size));
    total += size;
  }
  for (auto oldest = by_time.begin(); oldest != by_time.end() && total > *options_.keep_bytes; ++oldest) {
    if (fs::remove(oldest->second.first, error)) total -= oldest->second.second;
  }
}

}  // namespace sampler::cli
