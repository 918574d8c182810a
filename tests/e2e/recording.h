#pragma once

#include <map>
#include <string>

#include "output/profile/profile.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"
#include "tests/support/toolchain.h"

namespace sampler::test {

// Stacks as `root;caller;leaf`, with their weights.
class Stacks {
 public:
  Stacks() = default;
  // Throws unless every line is well-formed.
  explicit Stacks(const std::string& folded);

  void add(const std::string& stack, double weight) { weights_[stack] += weight; }

  const std::map<std::string, double>& weights() const { return weights_; }
  double total() const;
  // Of the stacks that match an RE2 pattern anywhere.
  double weight(const std::string& pattern) const;
  double share(const std::string& pattern) const { return weight(pattern) / total(); }
  std::map<std::string, double> leaf_shares() const;
  std::string heaviest() const;
  // The heaviest few, to show when a check fails.
  std::string digest() const;

 private:
  std::map<std::string, double> weights_;
};

// The engine of every `Recorder` that names none itself.
std::string engine_under_test();

struct Recording {
  Result result;
  Stacks stacks;
  output::Profile profile;
  output::Statistics statistics;

  double complete_share() const;
  // But for the one about missed ticks, which tells how busy the machine was.
  Words warnings() const;
};

// A `sampler` that is under way, and writes both formats into a folder of its own.
class Recorder {
 public:
  Recorder(const std::string& command, const Words& arguments);

  Child& process() { return process_; }
  // Once it has begun to sample.
  void wait_until_recording();
  Recording finish(int expected_status = 0);

 private:
  Scratch folder_;
  Child process_;
};

Recording record(const Child& target, const Words& flags);

// Records until there are at least `samples` stacks, however busy the machine is.
Recording record_samples(const Child& target, std::uint64_t samples, const Words& flags = {});

Result sampler(const Words& arguments, const ChildOptions& options = {});

// The frames from the start of a program to `main`, and of a thread to its function, as patterns.
constexpr const char* to_main = "^_start;([^;]*libc[^;]*;)+main;";
constexpr const char* to_thread = "^([^;]*clone3?|libc[^;]*);(start_thread|libc[^;]*);";

// `perf record --call-graph dwarf` of a running process, without inlined calls or the kernel's frames.
Stacks record_with_perf(const Child& target, const std::string& seconds);

// The same view of one of our profiles, which leaves out managed frames too.
Stacks without_inlined_calls(const output::Profile& profile);

// Starts that many profilers in turn, with either engine, and kills each at a random moment. The target must run
// on.
void kill_profilers(const Child& target, int count, std::chrono::milliseconds latest, const Words& flags = {});

}  // namespace sampler::test
