// What sampling costs a managed thread, beside a native one that does the same, and beside other tools.
#include <fmt/core.h>

#include <algorithm>

#include "tests/bench/bench.h"
#include "tests/support/languages.h"
#include "tests/support/managed.h"

namespace sampler::test {
namespace {

constexpr int rounds = 5;
constexpr int seconds = 2;

bool is_dotnet_or_mono(const std::string& target) { return target.starts_with("dotnet") || target == "mono"; }

Words gauge_of(const std::string& target) {
  if (target == "native") return {build_target("../bench/gauge.c")};
  return is_dotnet_or_mono(target) ? managed_target(target, "gauge") : shop_target(target, "gauge");
}

void print_losses(const Words& targets, std::map<std::string, Series>& costs) {
  fmt::print(
      "\n| loses, % | alone | more to sampler | to perf | to `--engine ptrace` | to the bare loop | own CPU, % of "
      "a core "
      "| with `--engine ptrace` |\n|---|---|---|---|---|---|---|---|\n");
  for (const std::string& target : targets) {
    fmt::print("| {} |", target);
    for (const char* name : {"nothing", "auto", "perf", "ptrace", "bare", "auto cpu", "ptrace cpu"})
      fmt::print(" {} |", costs[target].contains(name) ? spread_text(costs[target][name], 1) : "");
    fmt::print("\n");
  }
}

}  // namespace

// A loss includes the start of the recording, when .NET lists its methods.
bool bench_managed() {
  require_perf();
  const Words interpreters = runtimes_of({"node", "python", "ruby", "php"});
  const Words targets = Words{"native", "dotnet-8", "dotnet-10", "mono"} + runtimes_of({"java"}) + interpreters;
  const auto is_interpreter = [&](const std::string& target) {
    return std::ranges::count(interpreters, target) > 0;
  };
  std::map<std::string, Series> costs;
  for (int round = 1; round <= rounds; ++round) {
    fmt::print(stderr, "round {} of {}\n", round, rounds);
    for (const std::string& target : targets) {
      const Words tools =
          is_interpreter(target) || target == "native" ? Words{"auto", "perf", "ptrace", "bare"} : Words{"auto"};
      measure_losses(gauge_of(target), tools, seconds, costs[target]);
    }
  }
  print_losses(targets, costs);
  bool all_met = true;
  for (const std::string& target : targets) {
    const auto compare = [&](const std::string& tool, const std::string& peer, const std::string& peers_tool,
                             double most) {
      all_met &=
          judge(fmt::format("{}, {}: loss at most {} times that of {}, {}", target, tool, most, peer, peers_tool),
                median(costs[target][tool]) / median(costs[peer][peers_tool]), -1, most);
    };
    if (is_dotnet_or_mono(target)) compare("auto", "native", "auto", 1.5);
    if (target.starts_with("java")) compare("auto", "native", "ptrace", 2);
    if (is_interpreter(target)) compare("auto", target, "perf", 2);
    if (is_interpreter(target)) compare("ptrace", "native", "ptrace", 2);
    if (target.starts_with("python")) compare("ptrace", target, "bare", 1.4);
    all_met &= judge(target + ": at least 90% of ticks sampled", median(costs[target]["auto ticks"]), 90, 110);
  }
  return all_met;
}

}  // namespace sampler::test
