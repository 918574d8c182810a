#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace sampler::output {

// A profile cannot be read or written. `what()` is the cause.
class Error : public std::runtime_error {
 public:
  Error(const std::string& cause, std::string remedy) : std::runtime_error(cause), remedy_(std::move(remedy)) {}
  const std::string& remedy() const { return remedy_; }

 private:
  std::string remedy_;
};

// The file is whole, but a later release wrote it.
class LaterVersion : public Error {
 public:
  using Error::Error;
};

// The file is no profile at all, as opposed to a damaged one.
class ForeignFile : public Error {
 public:
  using Error::Error;
};

}  // namespace sampler::output
