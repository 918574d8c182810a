#pragma once

#include <map>
#include <string>

#include "output/profile/interner.h"

namespace sampler::test {

// Makes a profile with a timeline from what each thread does, one thing after another. Stacks are written as
// "main;parse", and times are in milliseconds.
class Script {
 public:
  explicit Script(const std::string& mode) : mode_(mode) {}

  // What follows is this thread's, and has these labels too.
  Script& thread(const std::string& name, const output::Labels& labels = {});
  // A sample for each millisecond, while the thread has that share of a core.
  Script& run(const std::string& stack, int length, double share = 1);
  // One sample that weighs all of that.
  Script& be_queued(const std::string& stack, int length);
  // It waits for a core, which takes no samples.
  Script& queue(const std::string& stack, int length);
  // The stack ends with the wait's frame. A profile of CPU time has only a gap.
  Script& wait(const std::string& stack, int length);

  int now() const;
  output::Profile profile() const;

 private:
  void add(const std::string& stack, const char* state, output::Nanoseconds length, std::uint32_t samples);

  std::string mode_;
  std::string thread_;
  output::Labels labels_;
  std::map<std::string, std::pair<std::size_t, output::Nanoseconds>> threads_;  // the id and the time of each
  output::Interner<std::string> names_;
  output::Interner<output::Labels> label_sets_;
  std::map<std::pair<std::string, output::Index>, output::Index> stack_numbers_;
  std::vector<output::Stack> stacks_;
  std::vector<output::Slice> slices_;
};

}  // namespace sampler::test
