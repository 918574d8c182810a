#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sampler::output {

// Finds the source files of a program that may have been built elsewhere, or that names them by their packages.
class SourceFinder {
 public:
  explicit SourceFinder(const std::vector<std::string>& folders);

  // In the folders, at that path, or else under the current folder if `may_be_here`. In a folder it is the file
  // that has the most of the path's end, and none if several have as much.
  std::optional<std::filesystem::path> find(const std::string& path, bool may_be_here);

 private:
  using Files = std::multimap<std::filesystem::path, std::filesystem::path>;  // by their names

  std::optional<std::filesystem::path> find_in(const std::filesystem::path& folder,
                                               const std::filesystem::path& wanted);

  std::vector<std::filesystem::path> folders_;
  std::map<std::filesystem::path, Files> listed_;
};

}  // namespace sampler::output
