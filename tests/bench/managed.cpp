// What sampling costs a managed thread, beside a native one that does the same.
#include <fmt/core.h>

#include <map>
#include <span>

#include "output/formats/pprof.h"
#include "tests/bench/bench.h"
#include "tests/support/languages.h"
#include "tests/support/managed.h"

namespace sampler::test {
namespace {

constexpr int rounds = 3;
constexpr int seconds = 2;

struct Costs {
  std::vector<double> lost_alone;
  std::vector<double> lost;
  std::vector<double> cpu;
  std::vector<double> ticks;

  double added_loss() const { return median(lost) - median(lost_alone); }
};

// The loss includes the start of the recording, when .NET lists its methods.
void measure(const Words& command, const std::string& engine, Costs& costs) {
  for (const bool is_sampled : {false, true}) {
    Target gauge(command);
    gauge.wait_for_work(0.5);
    const Scratch folder;
    const std::string length = std::to_string(seconds);
    gauge.signal(SIGUSR1);
    const Result result = run_timed(is_sampled ? Words{sampler_program(), "attach", gauge.pid(), "--engine", engine,
                                                       "-d", length, "-o", folder / "out.pb.gz"}
                                               : Words{"sleep", length})
                              .result;
    (is_sampled ? costs.lost : costs.lost_alone).push_back(100 * std::stod(gauge.finish()));
    if (!is_sampled) continue;
    const output::Statistics statistics = output::read_pprof(read_file(folder / "out.pb.gz")).statistics.value();
    costs.cpu.push_back(100 * result.cpu_seconds / seconds);
    costs.ticks.push_back(100 * static_cast<double>(statistics.samples) / (seconds * 1000));
  }
}

bool is_dotnet_or_mono(const std::string& target) { return target.starts_with("dotnet") || target == "mono"; }

Words gauge_of(const std::string& target) {
  if (target.starts_with("native")) return {build_target("../bench/gauge.c")};
  return is_dotnet_or_mono(target) ? managed_target(target, "gauge") : shop_target(target, "gauge");
}

}  // namespace

bool bench_managed() {
  Words targets = Words{"native", "native, ptrace", "dotnet-8", "dotnet-10", "mono"} + runtimes_of({"java"});
  // The default engine stops these too, and adds perf events.
  for (const std::string& runtime : runtimes_of({"node", "python", "ruby", "php"}))
    targets = targets + Words{runtime, runtime + ", ptrace"};
  std::map<std::string, Costs> costs;
  for (int round = 1; round <= rounds; ++round) {
    fmt::print(stderr, "round {} of {}\n", round, rounds);
    for (const std::string& target : targets)
      measure(gauge_of(split(target, ',').at(0)), target.ends_with("ptrace") ? "ptrace" : "auto", costs[target]);
  }
  fmt::print(
      "\n| median (range) | loses alone, % | loses when sampled, % | own CPU, % of a core | ticks sampled, % "
      "|\n|---|---|---|---|---|\n");
  for (const std::string& target : targets) {
    const Costs& row = costs[target];
    fmt::print("| {} | {} | {} | {} | {} |\n", target, spread_text(row.lost_alone, 1), spread_text(row.lost, 1),
               spread_text(row.cpu, 1), spread_text(row.ticks, 1));
  }
  bool all_met = true;
  for (const std::string& target : std::span(targets).subspan(2)) {
    const std::string peer = is_dotnet_or_mono(target) ? "native" : "native, ptrace";
    const double most = is_dotnet_or_mono(target) ? 1.5 : 2;
    all_met &= judge(fmt::format("{}: loss at most {} times that of {}", target, most, peer),
                     costs[target].added_loss() / costs[peer].added_loss(), -1, most);
    all_met &= judge(target + ": at least 90% of ticks sampled", median(costs[target].ticks), 90, 110);
  }
  return all_met;
}

}  // namespace sampler::test
