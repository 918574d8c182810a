#include "output/format.h"

#include <algorithm>
#include <cctype>

#include "output/formats/folded.h"
#include "output/formats/pprof.h"

namespace sampler::output {

std::span<const Format> all_formats() {
  static const std::vector<Format> formats = {
      {"pprof",
       {".pb.gz", ".pprof", ".prof"},
       [](const Profile& profile, const TextOptions&) { return write_pprof(profile); }},
      {"folded", {".folded", ".txt"}, write_folded},
  };
  return formats;
}

const Format* format_named(std::string_view name) {
  const auto found = std::ranges::find(all_formats(), name, &Format::name);
  return found != all_formats().end() ? &*found : nullptr;
}

const Format* format_of_path(std::string_view path) {
  std::string lower(path);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  // Not folded stacks, though it ends like them: scripts would break when this format is added.
  if (lower.ends_with(".afdo.txt")) return nullptr;

  const Format* best = nullptr;
  std::size_t longest = 0;
  for (const Format& format : all_formats()) {
    for (const std::string_view extension : format.extensions) {
      if (extension.size() <= longest || !lower.ends_with(extension)) continue;
      best = &format;
      longest = extension.size();
    }
  }
  return best;
}

}  // namespace sampler::output
