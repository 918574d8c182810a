#include "output/source/source_text.h"

#include <fmt/core.h>

#include <chrono>

#include "output/base/text.h"
#include "output/io/files.h"
#include "output/io/paths.h"
#include "output/io/text_file.h"
#include "output/profile/frames.h"

namespace sampler::output {
namespace {

using SourceState = SourceText::State;

std::string without_tabs(std::string_view line) {
  constexpr std::size_t tab_width = 4;
  std::string text;
  for (const char letter : line)
    letter == '\t' ? text.append(tab_width - text.size() % tab_width, ' ') : text += letter;
  return text;
}

// Throws Error.
std::map<std::uint32_t, std::string> numbered_lines(const std::string& path) {
  constexpr std::size_t most_megabytes = 50;
  constexpr std::size_t longest_line = 500;  // as in minified JavaScript
  const std::string bytes = read_file(path, most_megabytes);
  std::map<std::uint32_t, std::string> numbered;
  TextLines lines(bytes);
  while (const auto line = lines.next()) {
    numbered.emplace_hint(numbered.end(), static_cast<std::uint32_t>(lines.number()),
                          shortened(printable(without_tabs(line->substr(0, 4 * longest_line))), longest_line));
  }
  return numbered;
}

// A Python process keeps the code that it started with, whatever has been deployed since.
bool is_defined_elsewhere(const Function& function, const SourceText& source) {
  const std::string name = function.name.substr(function.name.rfind('.') + 1);
  if (!function.file.ends_with(".py") || function.start_line == 0 || function.name.ends_with('>') ||
      function.name.starts_with('<'))
    return false;
  const auto first = source.lines.find(function.start_line);
  return first == source.lines.end() ||
         (!trimmed(first->second).starts_with('@') && first->second.find(name) == std::string::npos);
}

// Empty if the file may be what ran.
std::string misfit(const Listing& listing, const SourceText& source) {
  for (const auto& [number, shares] : listing.lines) {
    // The code of a whole file may start at its first line, whatever is there.
    if (number > 1 && !source.lines.contains(number))
      return fmt::format("line {} has samples, and is now blank or past the end", number);
  }
  if (!is_defined_elsewhere(*listing.function, source)) return {};
  return fmt::format("the function no longer starts at line {}", listing.function->start_line);
}

// Since 1970.
std::optional<std::chrono::nanoseconds> modified_at(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::file_time_type time = std::filesystem::last_write_time(path, error);
  if (error) return std::nullopt;
  return std::chrono::file_clock::to_sys(time).time_since_epoch();
}

// Empty if it is old enough.
std::string_view modified_after(const Profile& profile, const Listing& listing, const std::filesystem::path& path) {
  const auto modified = modified_at(path);
  if (!modified) return {};
  if (profile.started.count() > 0 && *modified > profile.started) return "the recording began";
  const std::filesystem::path module = as_path(listing.module_path);
  const auto built =
      module.is_absolute() && listing.module_path != listing.function->file ? modified_at(module) : std::nullopt;
  return built && *modified > *built ? "the program was built" : "";
}

const char* how_to_get_lines(const Function& function) {
  if (!function.assembly.empty()) return "record it with its .pdb file beside the assembly";
  if (function.kind == code::managed || function.kind == code::runtime) return "its runtime has given none";
  return "build it with -g, and record into a .pb.gz file; `perf script` needs -F +srcline";
}

}  // namespace

SourceText read_source(const Profile& profile, const Listing& listing, SourceFinder& finder) {
  const Function& function = *listing.function;
  if (listing.lines.rbegin()->first == 0)
    return {SourceState::no_lines, "",
            fmt::format("The profile has no lines for it; {}", how_to_get_lines(function))};
  const std::optional<std::filesystem::path> path = finder.find(function.file, listing.is_own);
  if (!path) return {SourceState::missing, "", "The source is missing; name its folder with --source-dir"};
  SourceText source = {SourceState::found, printable(as_text(*path))};
  try {
    // To `read_file`, "-" is stdin.
    source.lines = numbered_lines(as_text("." / *path));
  } catch (const Error& error) {
    return {SourceState::missing, "", "The source cannot be read: " + printable(error.what())};
  }
  if (const std::string fault = misfit(listing, source); !fault.empty()) {
    return {SourceState::changed, source.path,
            fmt::format("The source has changed: {}; name the folder of what ran with --source-dir", fault)};
  }
  if (const std::string_view event = modified_after(profile, listing, *path); !event.empty()) {
    source.state = SourceState::modified;
    source.remark = fmt::format("The source may have changed: it was modified after {}", event);
  }
  return source;
}

}  // namespace sampler::output
