#include "output/source/source_finder.h"

#include <algorithm>
#include <deque>

#include "output/io/paths.h"

namespace sampler::output {
namespace {

using Path = std::filesystem::path;

bool is_plain_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

// The nearest first, since the folder may be a whole disk.
std::multimap<Path, Path> files_under(const Path& folder) {
  constexpr std::size_t most_entries = 200'000;
  std::multimap<Path, Path> files;
  std::size_t entries = 0;
  for (std::deque<Path> pending = {folder}; !pending.empty() && entries < most_entries; pending.pop_front()) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(pending.front(), error), end;
         !error && entry != end && ++entries < most_entries; entry.increment(error)) {
      std::error_code ignored;
      const Path name = entry->path().filename();
      if (!entry->is_directory(ignored)) {
        files.emplace(name, entry->path());
      } else if (!entry->is_symlink(ignored) && !as_text(name).starts_with('.')) {
        pending.push_back(entry->path());
      }
    }
  }
  return files;
}

std::size_t shared_end(const Path& a, const Path& b) {
  const std::vector<Path> first(a.begin(), a.end());
  const std::vector<Path> second(b.begin(), b.end());
  return static_cast<std::size_t>(
      std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend()).first - first.rbegin());
}

}  // namespace

SourceFinder::SourceFinder(const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) folders_.push_back(as_path(folder));
}

std::optional<Path> SourceFinder::find(const std::string& path, bool may_be_here) {
  // It may have been built on Windows.
  std::string portable = path;
  std::ranges::replace(portable, '\\', '/');
  Path wanted = as_path(portable).lexically_normal();
  for (const Path& folder : folders_) {
    if (auto found = find_in(folder, wanted)) return found;
  }
  if (is_plain_file(wanted)) return wanted;
  return may_be_here ? find_in(".", wanted) : std::nullopt;
}

std::optional<Path> SourceFinder::find_in(const Path& folder, const Path& wanted) {
  const auto [files, is_new] = listed_.try_emplace(folder);
  if (is_new) files->second = files_under(folder);
  std::optional<Path> best;
  std::size_t most = 0;
  for (auto [file, end] = files->second.equal_range(wanted.filename()); file != end; ++file) {
    const std::size_t parts = is_plain_file(file->second) ? shared_end(file->second, wanted) : 0;
    if (parts >= most) best = parts > most ? std::optional(file->second.lexically_normal()) : std::nullopt;
    most = std::max(most, parts);
  }
  return best;
}

}  // namespace sampler::output
