#include "output/query/namesakes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "output/profile/frames.h"
#include "output/profile/interner.h"
#include "output/query/sightings.h"

namespace sampler::output {
namespace {

std::uint64_t sighting_key(const Location& location, const Line& line) {
  return (location.mapping ? std::uint64_t{*location.mapping} + 1 : 0) << 32 | line.function;
}

struct NamedSighting : Sighting {
  std::uint64_t key = 0;
  Index name = 0;
  std::string_view shown_module;
  std::uint32_t distance = UINT32_MAX;  // from the declaration to the nearest line
};

// Empty unless it is a comparison.
std::vector<RunSet> runs_of_locations(const Profile& profile, const std::vector<Index>& runs) {
  if (runs.empty()) return {};
  std::vector<RunSet> found(profile.locations.size());
  for (const Stack& stack : profile.stacks) {
    for (const Index location : stack.locations) found[location].set(runs[stack.labels]);
  }
  return found;
}

std::uint8_t sides_of(const RunSet& runs, std::size_t base_count) {
  const std::size_t in_new = (runs >> base_count).count();
  return (runs.count() > in_new ? Sighting::in_base : 0) | (in_new > 0 ? Sighting::in_new : 0);
}

// Those of one name are together, and the one that best says where the function is comes first.
std::vector<NamedSighting> find_sightings(const Profile& profile, const std::vector<RunSet>& runs,
                                          std::size_t base_count) {
  Interner<std::string_view> names;
  std::unordered_map<std::uint64_t, std::size_t> places;
  std::vector<NamedSighting> found;
  for (std::size_t index = 0; index < profile.locations.size(); ++index) {
    const Location& location = profile.locations[index];
    for (const Line& line : location.lines) {
      const Function& function = profile.functions[line.function];
      const auto [place, is_new] = places.try_emplace(sighting_key(location, line), found.size());
      if (is_new) {
        const bool is_managed = function.kind == code::managed;
        const std::string_view module = is_runtime_row(function.name) ? "" : module_of(profile, location);
        // Such as "[freed script]", which stands for a file that is not known.
        const std::string_view file = function.file.starts_with('[') ? std::string_view() : function.file;
        found.push_back({{is_managed ? function.assembly : module, file, function.start_line, is_managed},
                         place->first,
                         names.add(std::string_view(function.name)),
                         function.assembly.empty() ? module : function.assembly});
      }
      NamedSighting& seen = found[place->second];
      if (!runs.empty()) seen.runs |= runs[index];
      if (line.number >= function.start_line)
        seen.distance = std::min(seen.distance, line.number - function.start_line);
    }
  }
  for (NamedSighting& seen : found) seen.sides = sides_of(seen.runs, base_count);
  std::ranges::sort(found, {}, [](const NamedSighting& seen) {
    return std::tuple(seen.name, seen.file.empty(), seen.sides == Sighting::in_base, seen.distance, seen.file,
                      seen.shown_module.empty(), seen.shown_module);
  });
  return found;
}

// As an inlined function may be. A module that only has another name on the other side is still one.
bool is_in_two_modules(const Sighting& a, const Sighting& b) {
  const bool share_side = a.sides == b.sides || (a.sides & b.sides) != 0;
  return share_side && !a.module.empty() && !b.module.empty() && a.module != b.module;
}

// The module if that is enough, and else the shortest end of the file's path that is.
void qualify(std::span<Home> homes) {
  constexpr std::size_t most_parts = 8;
  for (std::size_t parts = 0; parts <= most_parts; ++parts) {
    const auto text_of = [&](const Home& home) {
      if (parts == 0 || home.file.empty()) return home.module;
      return parts < most_parts ? tail_of_path(home.file, parts) : home.file;
    };
    std::map<std::string_view, int> uses;
    for (const Home& home : homes) ++uses[text_of(home)];
    for (Home& home : homes) {
      std::string_view text = text_of(home);
      const bool is_enough = uses[text] == 1 && !text.empty() && (parts > 0 || text != "[jit]");
      if (!home.qualifier.empty() || (!is_enough && parts < most_parts)) continue;
      if (text.size() > 2 && text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
      home.qualifier = text.empty() ? "no module" : text;
    }
  }
}

}  // namespace

std::string qualified(std::string_view name, const Home& home) {
  return home.qualifier.empty() ? std::string(name) : fmt::format("{} ({})", name, home.qualifier);
}

Namesakes::Namesakes(const Profile& profile, const std::vector<Index>& runs, std::size_t base_count) {
  const std::vector<NamedSighting> all = find_sightings(profile, runs_of_locations(profile, runs), base_count);
  for (auto first = all.begin(); first != all.end();) {
    const auto last = std::find_if(first, all.end(), [&](const auto& seen) { return seen.name != first->name; });
    const std::span<const NamedSighting> named(first, last);
    const std::vector<Index> matches = match_sightings(std::vector<Sighting>(first, last));
    const std::size_t known = homes_.size();
    for (std::size_t at = 0; at < named.size(); ++at) {
      if (matches[at] == at) homes_.push_back({named[at].shown_module, named[at].file});
      const auto function = matches[at] == at ? homes_.size() - 1 : functions_.at(named[matches[at]].key);
      if (is_in_two_modules(named[at], named[matches[at]])) homes_[function].module = {};
      functions_.emplace(named[at].key, static_cast<Index>(function));
    }
    if (homes_.size() > known + 1) qualify(std::span(homes_).subspan(known));
    first = last;
  }
}

Index Namesakes::of(const Location& location, const Line& line) const {
  return functions_.at(sighting_key(location, line));
}

}  // namespace sampler::output
