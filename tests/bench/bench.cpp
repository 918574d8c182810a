// Runs the benchmarks that are named, or all. Exits with 1 if a goal is missed.
#include "tests/bench/bench.h"

#include <fmt/core.h>

#include <algorithm>

int main(int count, char** arguments) try {
  using namespace sampler::test;
  const std::vector<std::pair<std::string, bool (*)()>> benchmarks = {
      {"speed", bench_speed},     {"stalls", bench_stalls},     {"crowd", bench_crowd},
      {"growth", bench_growth},   {"managed", bench_managed},   {"gate", bench_gate},
      {"report", bench_report},   {"feedback", bench_feedback}, {"timeline", bench_timeline},
      {"service", bench_service}, {"stuck", bench_stuck},       {"web", bench_web}};
  const Words chosen(arguments + 1, arguments + count);
  for (const std::string& name : chosen) {
    if (std::ranges::none_of(benchmarks, [&](const auto& known) { return known.first == name; }))
      throw std::runtime_error(
          "choose among speed, stalls, crowd, service, growth, managed, web, gate, report, feedback, timeline "
          "and stuck");
  }
  bool all_met = true;
  for (const auto& [name, measure] : benchmarks) {
    if (!chosen.empty() && std::ranges::count(chosen, name) == 0) continue;
    fmt::print("\n## {}\n", name);
    all_met = measure() && all_met;
    std::fflush(stdout);
  }
  return all_met ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 3;
}
