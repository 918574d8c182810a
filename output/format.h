#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "output/profile/profile.h"
#include "output/query/grouping.h"

namespace sampler::output {

struct Format {
  std::string_view name;
  std::vector<std::string_view> extensions;
  // Throws Error if the profile lacks what the format is made of.
  std::string (*write)(const Profile&, const TextOptions&);
};

std::span<const Format> all_formats();

// Null if there is none. The longest extension that matches wins, in any letter case.
const Format* format_named(std::string_view name);
const Format* format_of_path(std::string_view path);

// Of that extension; 0 if there is none.
std::size_t extension_size(std::string_view path);

}  // namespace sampler::output
