#include "output/source/listing.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "output/profile/frames.h"
#include "output/query/own_code.h"

namespace sampler::output {
namespace {

std::vector<bool> wanted_functions(const Profile& profile, const Pattern& pattern) {
  const bool is_name = std::ranges::count(profile.functions, pattern.text(), &Function::name) > 0;
  std::vector<bool> wanted;
  wanted.reserve(profile.functions.size());
  for (const Function& function : profile.functions)
    wanted.push_back(!is_marker(function.name) &&
                     (is_name ? function.name == pattern.text() : pattern.matches(function.name)));
  return wanted;
}

struct ListedLine {
  std::size_t listing = 0;
  std::uint32_t number = 0;
  bool is_innermost = false;
};

// Returns the lines of each location that are in one of them.
std::vector<std::vector<ListedLine>> start_listings(const Profile& profile, const std::vector<bool>& wanted,
                                                    const OwnCode& own, std::vector<Listing>& listings) {
  const Namesakes namesakes(profile);
  // A frame whose line is not known may lack its file too.
  std::map<std::pair<Index, std::string_view>, std::size_t> places;
  std::vector<std::vector<ListedLine>> listed(profile.locations.size());
  for (Index index = 0; index < profile.locations.size(); ++index) {
    const Location& location = profile.locations[index];
    for (std::size_t at = 0; at < location.lines.size(); ++at) {
      const Line& line = location.lines[at];
      if (!wanted[line.function]) continue;
      const Function& function = profile.functions[line.function];
      const Index one = namesakes.of(location, line);
      const std::string_view file = function.file.empty() ? namesakes.home(one).file : function.file;
      const auto [place, is_new] = places.try_emplace({one, file}, listings.size());
      if (is_new) listings.push_back({&function, namesakes.home(one)});
      Listing& listing = listings[place->second];
      if (listing.function->file.empty()) listing.function = &function;
      if (location.mapping) listing.module_path = profile.mappings[*location.mapping].path;
      listing.is_own = listing.is_own || own.has(index, at);
      listed[index].push_back({place->second, function.file.empty() ? 0 : line.number, at == 0});
    }
  }
  return listed;
}

}  // namespace

std::vector<Listing> find_listings(const Profile& profile, const Pattern& pattern,
                                   const std::vector<Pattern>& claims) {
  std::vector<Listing> listings;
  const auto listed =
      start_listings(profile, wanted_functions(profile, pattern), OwnCode(profile, claims), listings);
  std::set<const Listing::Shares*> counted;
  for (const Stack& stack : profile.stacks) {
    counted.clear();
    for (const Index& location : stack.locations) {
      for (const ListedLine& line : listed[location]) {
        Listing& listing = listings[line.listing];
        for (Listing::Shares* shares : {&listing.whole, &listing.lines[line.number]}) {
          if (line.is_innermost && &location == stack.locations.data()) shares->self += Tally(stack);
          if (counted.insert(shares).second) shares->total += Tally(stack);
        }
      }
    }
  }
  std::erase_if(listings, [](const Listing& listing) { return listing.whole.total.weight <= 0; });
  std::ranges::sort(listings, [](const Listing& a, const Listing& b) {
    return std::tie(b.is_own, b.whole.total.weight, a.function->name, a.function->file) <
           std::tie(a.is_own, a.whole.total.weight, b.function->name, b.function->file);
  });
  return listings;
}

}  // namespace sampler::output
