#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// Paths are UTF-8 text here. On Windows the standard library would take narrow text to be in a code page.
namespace sampler::output {

inline std::filesystem::path as_path(std::string_view text) { return std::u8string(text.begin(), text.end()); }

inline std::string as_text(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

}  // namespace sampler::output
