#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "output/profile/profile.h"

namespace sampler::output {

// Where a function is. Each part may be empty, and the module is if there are several.
struct Home {
  std::string_view module;
  std::string_view file;
  std::string qualifier;  // as little of those as tells it from the others of its name; empty if there are none
};

// "process (cart.py)", or only the name if it has no qualifier.
std::string qualified(std::string_view name, const Home& home);

// Tells apart the functions that share a name: the kernel's futex_wait and libc's, or `process` in two Python
// files. In doubt, two frames are of one function. It refers to the profile's text.
class Namesakes {
 public:
  // For a comparison, `runs` has the run of each label set, and the first `base_count` runs are the base's. A
  // function is then matched across runs in different folders, and across the sides even if its file or module was
  // renamed.
  explicit Namesakes(const Profile& profile, const std::vector<Index>& runs = {}, std::size_t base_count = 0);

  // A number for the function, below `count`.
  Index of(const Location& location, const Line& line) const;
  std::size_t count() const { return homes_.size(); }
  const Home& home(Index function) const { return homes_[function]; }

 private:
  std::unordered_map<std::uint64_t, Index> functions_;  // by mapping and entry of `Profile::functions`
  std::vector<Home> homes_;
};

}  // namespace sampler::output
