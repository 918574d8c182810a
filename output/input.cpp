#include "output/input.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "output/base/error.h"
#include "output/format.h"
#include "output/formats/folded.h"
#include "output/formats/gzip.h"
#include "output/formats/pprof.h"
#include "output/io/files.h"
#include "output/io/paths.h"
#include "output/io/text_file.h"
#include "output/profile/measures.h"
#include "output/profile/merge.h"
#include "output/query/overlaps.h"

namespace sampler::output {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr const char* give_a_profile =
    "give a pprof file (.pb.gz), folded stacks, `perf script` text, or a .cpuprofile, speedscope, .nettrace or "
    ".etl file";

void refuse_known_strangers(std::string_view bytes) {
  struct Stranger {
    std::string_view start;
    const char* what;
    const char* remedy = give_a_profile;
  };
  constexpr const char* unpack_it = "unpack it first";
  constexpr std::array<Stranger, 9> strangers = {{
      {"\177ELF", "a program or library", "to profile it, use `sampler run -- PROGRAM`"},
      {"PERFILE2", "perf's own data", "give the output of `perf script`, as in `perf script | sampler report -`"},
      {"PK\3\4", "a zip archive", unpack_it},
      {"\x28\xb5\x2f\xfd", "packed with zstd", unpack_it},
      {"\3757zXZ", "packed with xz", unpack_it},
      {"<!doctype", "a web page"},
      {"<!DOCTYPE", "a web page"},
      {"<?xml", "XML or a picture"},
      {"<svg", "a picture"},
  }};
  for (const Stranger& stranger : strangers) {
    if (bytes.starts_with(stranger.start))
      throw ForeignFile(fmt::format("it is {}, not a profile that can be read", stranger.what), stranger.remedy);
  }
}

struct Request {
  std::string_view measure;
  Warn warn;
  // In a folder, such a file may be an export of a recording that is there too.
  bool takes_exports = true;
};

[[noreturn]] void pass_over(std::string_view what) {
  throw ForeignFile(fmt::format("it is {}, in a folder that has other profiles", what), "name it by itself");
}

Profile parse_text(std::string_view text, const Allowance& allowance, const Request& request) {
  if (is_json(text)) {
    if (!request.takes_exports) pass_over("JSON");
    return read_json_profile(text, allowance);
  }
  try {
    return read_folded(text, allowance, request.measure);
  } catch (const Error&) {
    if (!is_perf_script(text)) throw;
  }
  if (!request.takes_exports) pass_over("the output of `perf script`");
  return read_perf_script(text, allowance, request.measure, request.warn);
}

Profile parse_unpacked(std::string_view bytes, const Allowance& allowance, const Request& request) {
  refuse_known_strangers(bytes);
  if (is_wide_text(bytes)) return parse_text(wide_to_utf8(bytes), allowance, request);
  if (is_pprof(bytes)) return read_unpacked_pprof(bytes, allowance, request.measure);
  try {
    return parse_text(bytes, allowance, request);
  } catch (const Error&) {
    const std::size_t zero = bytes.substr(0, 1024).find('\0');
    if (zero == std::string_view::npos) throw;
    throw ForeignFile(fmt::format("byte {}: it is neither text nor pprof", zero), give_a_profile);
  }
}

Profile parse_file(std::string_view bytes, const Request& request) {
  const Allowance allowance(bytes.size());
  return is_gzip(bytes) ? parse_unpacked(gunzip_profile(bytes), allowance, request)
                        : parse_unpacked(bytes, allowance, request);
}

void read_one(const std::string& path, const TakeProfile& take, const Import& import, const Request& request) {
  std::string bytes = read_file(path);
  try {
    const auto warn_of_file = [&](std::string_view text) {
      request.warn(in_file(path, Error(std::string(text), "")));
    };
    std::optional<Profile> profile = import ? import(bytes, warn_of_file) : std::nullopt;
    if (!profile) profile = parse_file(bytes, {request.measure, warn_of_file, request.takes_exports});
    std::string().swap(bytes);
    take(std::move(*profile));
  } catch (const ForeignFile& error) {
    throw ForeignFile(in_file(path, error), error.remedy());
  } catch (const Error& error) {
    throw Error(in_file(path, error), error.remedy());
  }
}

std::vector<std::string> files_in(const std::string& folder, bool with_exports) {
  const auto format_name = [](const std::string& path) {
    const Format* format = format_of_path(path);
    return format != nullptr ? format->name : "";
  };
  const auto stem_of = [](const std::string& path) { return path.substr(0, path.size() - extension_size(path)); };
  std::vector<std::string> files;
  std::set<std::string> stored;
  std::error_code error;
  for (fs::directory_iterator entry(as_path(folder), error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code ignored;
    const std::string path = as_text(entry->path());
    if (!entry->is_regular_file(ignored) || as_text(entry->path().filename()).starts_with('.')) continue;
    const std::string_view format = format_name(path);
    if (format == "pprof") stored.insert(stem_of(path));
    if (format == "pprof" || format == "folded" || format.empty() || (with_exports && format == "speedscope"))
      files.push_back(path);
  }
  if (error) throw Error(fmt::format("cannot list '{}': {}", folder, error.message()), "check its permissions");
  std::erase_if(files, [&](const std::string& path) {
    return format_name(path) == "folded" && stored.contains(stem_of(path));
  });
  std::ranges::sort(files);
  // One recording may have been written under two extensions of a format.
  std::map<std::string, std::string> first_of_stem;
  std::erase_if(files, [&](const std::string& path) {
    if (format_name(path).empty()) return false;
    const auto [first, is_new] = first_of_stem.try_emplace(stem_of(path), path);
    return !is_new && read_file(first->second) == read_file(path);
  });
  return files;
}

}  // namespace

Profile parse_profile(std::string_view bytes, std::string_view measure, const Warn& warn) {
  return parse_file(bytes, {measure, warn});
}

std::optional<std::array<Profile, 2>> read_differential(const std::string& path) {
  std::string text;
  Allowance allowance(0);
  try {
    text = read_file(path);
    allowance = Allowance(text.size());
    if (is_gzip(text)) text = gunzip_profile(text);
    if (is_pprof(text) || !starts_as_differential(text)) return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
  try {
    return std::array{read_folded(text, allowance, differential_sides.front()),
                      read_folded(text, allowance, differential_sides.back())};
  } catch (const Error& error) {
    throw Error(in_file(path, error), error.remedy());
  }
}

void for_each_profile(const std::string& path, const TakeProfile& take, const Warn& warn, const Import& import,
                      std::string_view measure) {
  std::error_code ignored;
  if (!fs::is_directory(as_path(path), ignored)) return read_one(path, take, import, {measure, warn});
  std::size_t found = 0;
  std::vector<std::string> skipped;
  for (const bool takes_exports : {false, true}) {
    if (found > 0) break;
    skipped.clear();
    for (const std::string& file : files_in(path, takes_exports)) {
      try {
        read_one(file, take, import, {measure, warn, takes_exports});
        ++found;
      } catch (const ForeignFile& error) {
        skipped.push_back(fmt::format("skipped {}", error.what()));
      }
    }
  }
  std::ranges::for_each(skipped, warn);
  if (found == 0) throw Error(fmt::format("the folder '{}' holds no profile", path), "record into it with -o");
}

Profile read_merged(const std::vector<std::string>& paths, const Warn& warn, const Import& import,
                    const std::function<void(Profile&)>& prepare, std::string_view measure) {
  std::error_code ignored;
  // One file needs no second look at each of its stacks.
  const bool is_one_file = paths.size() == 1 && !fs::is_directory(as_path(paths.front()), ignored);
  Profile only;
  Merger merger;
  OverlapRemover overlaps;
  const auto take = [&](Profile profile) {
    if (!overlaps.keep_new_time(profile)) return;
    if (prepare) prepare(profile);
    if (!is_one_file) return merger.add(std::move(profile));
    only = std::move(profile);
  };
  for (const std::string& path : paths) for_each_profile(path, take, warn, import, measure);
  return is_one_file ? std::move(only) : merger.take();
}

}  // namespace sampler::output
