#pragma once

#include <string>
#include <string_view>

namespace sampler::attach {

// Of a path from either system. On Linux a backslash is a letter like any other.
constexpr std::string_view file_name_of(std::string_view path) {
  return path.substr(path.find_last_of(path.starts_with('/') ? "/" : "/\\") + 1);
}

// With its last separator.
constexpr std::string_view folder_of(std::string_view path) {
  return path.substr(0, path.size() - file_name_of(path).size());
}

// A path that the target names may only be opened if this holds: Windows would log in to another machine for it.
constexpr bool is_on_a_drive(std::string_view path) { return path.size() > 2 && path[1] == ':'; }

// As Windows compares names, for those in ASCII.
inline std::string in_lower_case(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return lower;
}

// "\Device\HarddiskVolume2\a.exe" becomes "C:\a.exe", where this machine has such a drive.
std::string with_drive_letter(const std::string& kernel_path);

}  // namespace sampler::attach
