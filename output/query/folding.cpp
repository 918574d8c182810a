#include "output/query/folding.h"

#include <algorithm>
#include <utility>

#include "output/profile/frames.h"
#include "output/profile/unused_parts.h"
#include "output/query/own_code.h"
#include "output/query/selection.h"

namespace sampler::output {
namespace {

Index add_location(Profile& profile, Location location) {
  profile.locations.push_back(std::move(location));
  return static_cast<Index>(profile.locations.size() - 1);
}

// `is_kept(location, line)` is asked about all but markers. A stack that has lost all of its code gets the location
// that `stand_in(outermost)` returns.
template <typename IsKept, typename StandIn>
void keep_frames(Profile& profile, bool keeps_waits, const IsKept& is_kept, const StandIn& stand_in) {
  constexpr Index gone = UINT32_MAX;
  const std::size_t count = profile.locations.size();
  std::vector<Index> replacements(count, gone);
  std::vector<bool> is_code(count);
  for (Index index = 0; index < count; ++index) {
    Location kept = profile.locations[index];
    const std::string& name = profile.functions[kept.lines.front().function].name;
    const bool is_folded_wait = !keeps_waits && parse_wait(name);
    is_code[index] = !is_marker(name) || is_folded_wait;
    if (is_code[index]) {
      const std::vector<Line> lines = std::exchange(kept.lines, {});
      for (std::size_t line = 0; line < lines.size() && !is_folded_wait; ++line) {
        if (is_kept(index, line)) kept.lines.push_back(lines[line]);
      }
    }
    if (!kept.lines.empty()) replacements[index] = add_location(profile, std::move(kept));
  }
  for (Stack& stack : profile.stacks) {
    std::vector<Index>& path = stack.locations;
    const auto outermost = std::find_if(path.rbegin(), path.rend(), [&](Index at) { return is_code[at]; });
    const bool keeps_code =
        std::ranges::any_of(path, [&](Index at) { return is_code[at] && replacements[at] != gone; });
    const Index last = outermost != path.rend() && !keeps_code ? stand_in(*outermost) : gone;
    for (Index& location : path) location = replacements[location];
    if (last != gone) *outermost = last;
    std::erase(path, gone);
  }
  drop_unused_parts(profile);
}

// The root of a stack has no caller to be charged to, and stays.
void fold_names(Profile& profile, const std::vector<Pattern>& names) {
  std::vector<bool> matches;
  matches.reserve(profile.functions.size());
  for (const Function& function : profile.functions) matches.push_back(any_matches(names, function.name));
  std::vector<std::optional<Index>> roots(profile.locations.size());
  keep_frames(
      profile, true,
      [&](Index at, std::size_t line) { return !matches[profile.locations[at].lines[line].function]; },
      [&](Index outermost) {
        std::optional<Index>& root = roots[outermost];
        const Location& whole = profile.locations[outermost];
        if (!root) root = add_location(profile, {whole.mapping, whole.address, {whole.lines.back()}});
        return *root;
      });
}

void fold_libraries(Profile& profile, bool keeps_waits, const std::vector<Pattern>& claims) {
  profile.functions.push_back({std::string(marker::not_own)});
  const Index outside =
      add_location(profile, {std::nullopt, 0, {{static_cast<Index>(profile.functions.size() - 1)}}});
  const OwnCode own(profile, claims);
  keep_frames(
      profile, keeps_waits, [&](Index at, std::size_t line) { return own.has(at, line); },
      [&](Index) { return outside; });
}

}  // namespace

void fold(Profile& profile, const Folding& folding, const std::vector<Pattern>& claims) {
  for_each_measure(profile, [&](Profile& part) {
    if (folding.libraries) fold_libraries(part, folding.keeps_waits, claims);
    if (!folding.names.empty()) fold_names(part, folding.names);
  });
  if (folding.libraries) note_filter(profile, "--own-code");
  for (const Pattern& pattern : folding.names) note_filter(profile, "--fold " + pattern.text());
}

}  // namespace sampler::output
