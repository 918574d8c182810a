#pragma once

#include "tests/e2e/recording.h"
#include "tests/support/managed.h"

namespace sampler::test {

constexpr const char* under_main = ";Shop\\.Program\\.Main(;|$)";
constexpr const char* unnamed_method = "\\[anonymous code\\]|\\.(dll|exe)(\\.so)?\\+0x";

// Of the time that has a stack.
inline double share_of_seen(const Stacks& stacks, const std::string& pattern) {
  return stacks.weight(pattern) / (stacks.total() - stacks.weight("^\\[(unsampled|not stopped)\\]$"));
}

// The runtime's other threads are not under `Main`.
inline Recording record_main_thread(const Child& target, std::uint64_t samples, const Words& flags = {}) {
  return record_samples(target, samples, Words{"--thread", "^" + target.pid() + "$"} + flags);
}

// The self share of each row of `report --by KEY`.
std::map<std::string, double> shares_by(const Recording& recording, const std::string& key);

// How many of the target's threads serve its diagnostics socket or a session of events.
int event_threads(const std::string& pid);

}  // namespace sampler::test
