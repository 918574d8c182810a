#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "output/profile.h"

namespace sampler::output {

// How stacks are shown by formats that hold only text.
struct TextOptions {
  bool processes = false;
  bool threads = false;
  bool lines = false;
};

struct Format {
  std::string_view name;
  std::vector<std::string_view> extensions;
  std::string (*write)(const Profile&, const TextOptions&);
};

std::span<const Format> all_formats();

// Null if there is none. The longest extension that matches wins, in any letter case.
const Format* format_named(std::string_view name);
const Format* format_of_path(std::string_view path);

}  // namespace sampler::output
