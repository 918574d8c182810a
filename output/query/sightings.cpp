#include "output/query/sightings.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

namespace sampler::output {
namespace {

std::size_t shared_tail(std::string_view a, std::string_view b) {
  constexpr std::size_t most = 16;
  std::size_t count = 0;
  while (count < most && tail_of_path(a, count + 1) == tail_of_path(b, count + 1)) ++count;
  return count;
}

class SightingMatcher {
 public:
  explicit SightingMatcher(std::span<const Sighting> sightings) : all_(sightings), firsts_(sightings.size()) {
    std::iota(firsts_.begin(), firsts_.end(), 0);
  }

  std::vector<Index> match() {
    join_by_source();
    adopt([](const Sighting& seen) { return seen.file.empty(); },
          [](const Sighting& seen) { return std::pair(seen.is_managed, seen.module); });
    adopt([](const Sighting& seen) { return seen.path().empty(); },
          [](const Sighting& seen) { return std::pair(seen.is_managed, std::string_view()); });
    // Folded stacks do not even say what kind of code it is.
    adopt([](const Sighting& seen) { return seen.path().empty() && !seen.is_managed; },
          [](const Sighting&) { return std::pair(false, std::string_view()); });
    join_across_runs();
    join_across_sides();
    for (Index at = 0; at < all_.size(); ++at) firsts_[at] = first_of(at);
    return std::move(firsts_);
  }

 private:
  Index first_of(Index at) {
    while (firsts_[at] != at) at = firsts_[at] = firsts_[firsts_[at]];
    return at;
  }

  void join(Index a, Index b) {
    const Index first = first_of(a);
    const Index second = first_of(b);
    firsts_[std::max(first, second)] = std::min(first, second);
  }

  void join_by_source() {
    enum class By : std::uint8_t { file, assembly, declaration, header };
    std::map<std::tuple<By, std::string_view, std::uint32_t>, Index> known;
    for (Index at = 0; at < all_.size(); ++at) {
      const Sighting& seen = all_[at];
      const auto join_by = [&](By by, std::string_view text, std::uint32_t line) {
        if (!text.empty()) join(at, known.try_emplace({by, text, line}, at).first->second);
      };
      join_by(By::file, seen.file, 0);
      if (seen.is_managed) {
        join_by(By::assembly, seen.module, 0);
        continue;
      }
      // `file` is that of a line, which an #include in the body changes, while the declaration stays.
      join_by(By::declaration, seen.module, seen.start_line);
      // Two modules may reach one header by different paths.
      if (seen.start_line != 0) join_by(By::header, tail_of_path(seen.file, 1), seen.start_line);
    }
  }

  // Those that say too little are one function, and join another of their family if there is only one.
  template <typename IsVague, typename FamilyOf>
  void adopt(const IsVague& is_vague, const FamilyOf& family_of) {
    struct Family {
      std::optional<Index> vague;
      std::set<Index> definite;
    };
    std::map<std::pair<bool, std::string_view>, Family> families;
    for (Index at = 0; at < all_.size(); ++at) {
      Family& family = families[family_of(all_[at])];
      if (!is_vague(all_[at])) {
        family.definite.insert(first_of(at));
        continue;
      }
      join(at, family.vague.value_or(at));
      family.vague = at;
    }
    for (const auto& [key, family] : families) {
      if (family.vague && family.definite.size() == 1) join(*family.vague, *family.definite.begin());
    }
  }

  // The functions that only the base has, and those that only the new side has.
  std::array<std::vector<Index>, 2> one_sided() {
    std::map<Index, int> sides;
    for (Index at = 0; at < all_.size(); ++at) sides[first_of(at)] |= all_[at].sides;
    std::array<std::vector<Index>, 2> found;
    for (const auto& [first, mask] : sides) {
      if (mask == Sighting::in_base || mask == Sighting::in_new) found.at(mask - 1).push_back(first);
    }
    return found;
  }

  // None if there is a tie.
  std::optional<Index> most_alike(Index one, const std::vector<Index>& others) const {
    std::optional<Index> best;
    std::size_t longest = 0;
    for (const Index other : others) {
      const std::size_t shared = shared_tail(all_[one].path(), all_[other].path());
      if (shared >= longest) best = shared > longest ? std::optional(other) : std::nullopt;
      longest = std::max(longest, shared);
    }
    return best;
  }

  void join_most_alike(const std::vector<Index>& some, const std::vector<Index>& others) {
    constexpr std::size_t most_pairs = 10'000;
    if (some.size() * others.size() > most_pairs) return;
    for (const Index one : some) {
      const std::optional<Index> partner = most_alike(one, others);
      if (partner && most_alike(*partner, some) == one) join(one, *partner);
    }
  }

  // Any run may lie in another folder, even among those of one side. So a function that first appears in a run may
  // be one of those that are missing from it, and the ends of the paths decide.
  void join_across_runs() {
    std::map<Index, RunSet> functions;
    for (Index at = 0; at < all_.size(); ++at) functions[first_of(at)] |= all_[at].runs;
    std::map<std::size_t, std::vector<Index>> by_first_run;
    for (const auto& [function, runs] : functions) {
      if (runs.none()) continue;
      std::size_t run = 0;
      while (!runs[run]) ++run;
      by_first_run[run].push_back(function);
    }
    std::map<Index, RunSet> known;
    for (const auto& [run, appearing] : by_first_run) {
      std::vector<Index> missing;
      for (const auto& [function, runs] : known) {
        if (!runs[run]) missing.push_back(function);
      }
      join_most_alike(missing, appearing);
      for (const Index function : appearing) known[function] = functions[function];
      for (const auto& [function, runs] : std::exchange(known, {})) known[first_of(function)] |= runs;
    }
  }

  // What is left on both sides was renamed or moved, and counts as one function, or it would look as if it were
  // new.
  void join_across_sides() {
    const auto [bases, news] = one_sided();
    join_most_alike(bases, news);
    const auto left = one_sided();
    if (left[0].empty() || left[1].empty()) return;
    for (const std::vector<Index>& side : left) {
      for (const Index first : side) join(first, left[0].front());
    }
  }

  std::span<const Sighting> all_;
  std::vector<Index> firsts_;
};

}  // namespace

std::string_view tail_of_path(std::string_view path, std::size_t count) {
  for (std::size_t at = path.size(); at > 0; --at) {
    if ((path[at - 1] == '/' || path[at - 1] == '\\') && --count == 0) return path.substr(at);
  }
  return path;
}

std::vector<Index> match_sightings(std::span<const Sighting> sightings) {
  return sightings.size() == 1 ? std::vector<Index>{0} : SightingMatcher(sightings).match();
}

}  // namespace sampler::output
