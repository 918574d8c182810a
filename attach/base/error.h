#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace sampler {

// A job that cannot be done. `what()` is the cause. The subclass decides the exit status.
class ErrorWithRemedy : public std::runtime_error {
 public:
  ErrorWithRemedy(const std::string& cause, std::string remedy)
      : std::runtime_error(cause), remedy_(std::move(remedy)) {}
  const std::string& remedy() const { return remedy_; }

 private:
  std::string remedy_;
};

namespace attach {

// The target cannot be found, started or read.
class Error : public ErrorWithRemedy {
 public:
  using ErrorWithRemedy::ErrorWithRemedy;
};

}  // namespace attach
}  // namespace sampler
