#pragma once

#include <array>
#include <string>
#include <vector>

#include "cli/options.h"
#include "output/gate/runs.h"

namespace sampler::cli {

// Records the two commands of `compare`, into a folder for each.
class Turns {
 public:
  static constexpr std::size_t most_pairs = 250;

  // Makes the folders, and removes what an earlier comparison has left there. Throws UsageError or output::Error.
  explicit Turns(const CompareOptions& options);

  // One run of each side. False if a signal has cut it short, and it is then dropped. Throws attach::Error if a
  // command fails.
  bool run_pair();
  std::size_t pairs() const { return pairs_; }

  // Throws output::Error.
  output::Runs read() const;

  std::string comment_path() const { return path_of("comment.md"); }
  std::string page_path() const { return path_of("diff.html"); }
  std::string folder_of(std::size_t side) const;

 private:
  std::string path_of(const std::string& name) const;
  std::string profile_path(std::size_t side, std::size_t pair) const;
  std::string log_path(std::size_t side) const { return folder_of(side) + ".log"; }
  void record(std::size_t side) const;

  const CompareOptions& options_;
  std::array<std::vector<std::string>, 2> words_;
  std::size_t pairs_ = 0;
};

}  // namespace sampler::cli
