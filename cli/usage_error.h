#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace sampler::cli {

// The command line is wrong. `what()` is the cause.
class UsageError : public std::runtime_error {
 public:
  UsageError(const std::string& cause, std::string remedy)
      : std::runtime_error(cause), remedy_(std::move(remedy)) {}
  const std::string& remedy() const { return remedy_; }

 private:
  std::string remedy_;
};

}  // namespace sampler::cli
