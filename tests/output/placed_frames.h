#pragma once

#include <string>
#include <vector>

#include "output/imports/imported_profile.h"
#include "tests/support/child.h"

namespace sampler::output {

// A stack is "main|/bin/shop|shop.c|12;parse|...", root first: each frame's name, module, file and line. The module
// of a managed frame is "@" and its assembly. An inlined one has none, and its name starts with "+". Each weighs 10
// samples.
inline Profile profile_of_frames(const std::vector<std::string>& stacks) {
  ImportedProfile profile(Allowance(0));
  for (const std::string& stack : stacks) {
    std::vector<Location> locations;
    for (const std::string& frame : test::split(stack, ';')) {
      test::Words parts = test::split(frame, '|');
      const bool is_inlined = parts[0].starts_with('+');
      if (is_inlined) parts.insert(parts.begin() + 1, "");
      parts.resize(4);
      const bool is_managed = parts[1].starts_with('@');
      const Function function = {.name = parts[0].substr(is_inlined ? 1 : 0),
                                 .file = parts[2],
                                 .kind = is_managed ? "managed" : "",
                                 .assembly = is_managed ? parts[1].substr(1) : ""};
      if (!is_inlined)
        locations.push_back({parts[1].empty() ? std::nullopt : std::optional(profile.add_module(parts[1]))});
      std::vector<Line>& lines = locations.back().lines;
      lines.insert(lines.begin(),
                   {profile.add_function(function), static_cast<std::uint32_t>(std::stoi("0" + parts[3]))});
    }
    std::vector<Index> path;
    for (const Location& location : locations) path.insert(path.begin(), profile.add_location(location));
    profile.add_stack(path, profile.add_labels({}), 10, 10);
  }
  return profile.take({"samples", unit::count}, 1);
}

}  // namespace sampler::output
