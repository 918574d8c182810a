// What a recording costs at a usual size, and at ten times that.
#include <fmt/core.h>

#include <array>

#include "tests/bench/bench.h"

namespace sampler::test {
namespace {

constexpr int rounds = 5;
constexpr int seconds = 3;

struct Way {
  std::string title;
  std::string name;
  int size = 0;
  // How much more the larger job may cost.
  double most_cpu = 10;
  double most_memory = 10;
};

void measure(const Way& way, int size, Series& series) {
  const Target target({build_target("../bench/growth.c"), way.name, std::to_string(size),
                       build_target("plugin.c", {"-shared", "-fPIC"})});
  const Cost cost = measure_recording(target, way.name == "seconds" ? size : seconds);
  std::filesystem::remove("/tmp/perf-" + target.pid() + ".map");
  series["cpu"].push_back(cost.result.cpu_seconds);
  series["memory"].push_back(cost.result.peak_megabytes);
  series["ticks"].push_back(cost.ticks);
}

}  // namespace

bool bench_growth() {
  const std::vector<Way> ways = {{"Threads", "threads", 100},        {"Stack depth", "depth", 100, 3},
                                 {"Modules", "modules", 30, 3},      {"Distinct stacks", "stacks", 300},
                                 {"Seconds", "seconds", 2, 10, 1.1}, {"JIT methods", "methods", 10'000}};
  fmt::print(
      "\n| | sizes | CPU, s | at ten times | peak MB | at ten times | ticks at ten times, % "
      "|\n|---|---|---|---|---|---|---|\n");
  bool all_met = true;
  for (const Way& way : ways) {
    Series usual;
    Series large;
    for (int round = 0; round < rounds; ++round) {
      measure(way, way.size, usual);
      measure(way, 10 * way.size, large);
    }
    const bool met = median(large["cpu"]) <= way.most_cpu * median(usual["cpu"]) &&
                     median(large["memory"]) <= way.most_memory * median(usual["memory"]) &&
                     median(large["ticks"]) >= 90;
    all_met &= met;
    fmt::print("| {} | {}, {} | {} | {} | {:.0f} | {:.0f} | {:.0f} |{}\n", way.title, way.size, 10 * way.size,
               spread_text(usual["cpu"], 2), spread_text(large["cpu"], 2), median(usual["memory"]),
               median(large["memory"]), median(large["ticks"]), met ? "" : " MISSED");
  }
  return all_met;
}

}  // namespace sampler::test
