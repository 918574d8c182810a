#pragma once

#include <optional>
#include <vector>

#include "output/profile/profile.h"
#include "output/query/pattern.h"

namespace sampler::output {

// Which frames of a profile are the program's own, as opposed to those of its libraries, its runtime and the
// kernel. docs/own-code.md has the rules.
class OwnCode {
 public:
  // If there are any `claims`, they take the place of the guess.
  explicit OwnCode(const Profile& profile, const std::vector<Pattern>& claims = {});

  // `line` counts that location's lines.
  bool has(Index location, std::size_t line) const { return is_own_[starts_[location] + line]; }

  struct Frame {
    const Line* line = nullptr;
    const Line* callee = nullptr;  // the library's function that it is in, if any; never a marker
  };
  std::optional<Frame> innermost(const Stack& stack) const;

 private:
  const Profile& profile_;
  std::vector<std::size_t> starts_;  // by location
  std::vector<bool> is_own_;
};

}  // namespace sampler::output
