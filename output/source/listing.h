#pragma once

#include <map>
#include <string>
#include <vector>

#include "output/reports/report.h"

namespace sampler::output {

// Where in one file a function's time goes. It refers to the profile's text.
struct Listing {
  struct Shares {
    Tally self;
    Tally total;  // recursion counts once
  };

  const Function* function = nullptr;
  Home home;
  std::string_view module_path;
  bool is_own = false;
  Shares whole;
  std::map<std::uint32_t, Shares> lines;  // 0 stands for samples whose line is not known
};

// Of the functions that match: the program's own first, and then the hottest. If any have the pattern's very text
// as their name, it is only those.
std::vector<Listing> find_listings(const Profile& profile, const Pattern& pattern,
                                   const std::vector<Pattern>& claims);

}  // namespace sampler::output
