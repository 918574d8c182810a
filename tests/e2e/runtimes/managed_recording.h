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
std::map<std::string, double> shares_by(const Recording& recording, const std::string& key,
                                        const Words& flags = {});
std::map<std::string, double> shares_in_file(const std::string& path, const std::string& key,
                                             const Words& flags = {});

// The stacks of one measure of a stored profile, as `convert` writes them.
Stacks stacks_of(const Recording& recording, const Words& flags);

// "Program.cs:12", for the first line of that file in tests/targets/managed that has these words.
std::string line_that_says(const std::string& words, const std::string& file = "Program.cs");
double share_at(const Recording& recording, const std::string& place, const Words& flags = {});

inline std::string each_dotnet() { return GENERATE("dotnet-6", "dotnet-8", "dotnet-9", "dotnet-10"); }

// How many of the target's threads serve its diagnostics socket or a session of events.
int event_threads(const std::string& pid);

}  // namespace sampler::test
