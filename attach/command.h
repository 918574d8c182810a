#pragma once

#include <memory>
#include <string>
#include <vector>

#include "attach/base/error.h"
#include "attach/target/process.h"

namespace sampler::attach {

// The command could not be started.
class LaunchError : public Error {
 public:
  LaunchError(const std::string& cause, std::string remedy, bool found)
      : Error(cause, std::move(remedy)), found_(found) {}
  bool found() const { return found_; }

 private:
  bool found_;
};

// A child with this program's stdin, stdout, stderr, environment, limits and signal dispositions. It runs on if
// this object or this program goes away.
class Command {
 public:
  // None of the command's code runs until it is opened or waited for, so that an engine can get ready. This and
  // `open` throw LaunchError.
  explicit Command(const std::vector<std::string>& arguments);

  ProcessId id() const { return id_; }

  // Call it once. Null if the command has exited already. Throws Error if it cannot be sampled.
  std::shared_ptr<Process> open(bool needs_ptrace);

  // Its exit status, or 128 + N if signal N ended it.
  int wait();

 private:
  struct Launch;

  std::shared_ptr<const Launch> launch_;
  ProcessId id_ = 0;
  std::shared_ptr<Process> process_;
};

}  // namespace sampler::attach
