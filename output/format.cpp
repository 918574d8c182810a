#include "output/format.h"

#include <algorithm>
#include <cctype>

#include "output/flamegraph/flamegraph.h"
#include "output/formats/compiler_feedback.h"
#include "output/formats/firefox.h"
#include "output/formats/folded.h"
#include "output/formats/pprof.h"
#include "output/formats/speedscope.h"

namespace sampler::output {
namespace {

std::pair<const Format*, std::size_t> match_extension(std::string_view path) {
  std::string lower(path);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  std::pair<const Format*, std::size_t> best;
  for (const Format& format : all_formats()) {
    for (const std::string_view extension : format.extensions) {
      if (extension.size() > best.second && lower.ends_with(extension)) best = {&format, extension.size()};
    }
  }
  return best;
}

}  // namespace

std::span<const Format> all_formats() {
  using Text = const TextOptions&;
  static const std::vector<Format> formats = {
      {"pprof",
       {".pb.gz", ".pprof", ".prof", ".pgo"},
       [](const Profile& profile, Text) { return write_pprof(profile); }},
      {"folded", {".folded", ".txt"}, write_folded},
      {"html",
       {".html"},
       [](const Profile& profile, Text text) {
         return write_html({profile, text});
       }},
      {"svg",
       {".svg"},
       [](const Profile& profile, Text text) {
         return write_svg({profile, text});
       }},
      {"speedscope", {".speedscope.json"}, write_speedscope},
      {"firefox", {".firefox.json"}, [](const Profile& profile, Text) { return write_firefox(profile); }},
      {"symbol-order", {".order"}, [](const Profile& profile, Text) { return write_symbol_order(profile); }},
      {"llvm-sample", {".afdo.txt"}, [](const Profile& profile, Text) { return write_llvm_sample(profile); }},
  };
  return formats;
}

const Format* format_named(std::string_view name) {
  const auto found = std::ranges::find(all_formats(), name, &Format::name);
  return found != all_formats().end() ? &*found : nullptr;
}

const Format* format_of_path(std::string_view path) { return match_extension(path).first; }

std::size_t extension_size(std::string_view path) { return match_extension(path).second; }

}  // namespace sampler::output
