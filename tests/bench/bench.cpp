// Runs the benchmarks that are named, or all. Exits with 1 if a goal is missed.
#include "tests/bench/bench.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace sampler::test {

bool judge(const std::string& what, double value, double least, double most) {
  const bool met = value >= least && value <= most;
  fmt::print("{:<7}{}: {:.3g}\n", met ? "met" : "MISSED", what, value);
  return met;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

std::string spread_text(const std::vector<double>& values, int digits) {
  return fmt::format("{1:.{0}f} ({2:.{0}f}-{3:.{0}f})", digits, median(values), std::ranges::min(values),
                     std::ranges::max(values));
}

Timed run_timed(const Words& command) {
  const auto start = std::chrono::steady_clock::now();
  const Result result = run(command);
  if (result.status != 0) throw std::runtime_error(command.front() + " failed: " + result.err);
  return {result, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
}

}  // namespace sampler::test

int main(int count, char** arguments) try {
  using namespace sampler::test;
  const std::map<std::string, bool (*)()> benchmarks = {{"cost", bench_cost},
                                                        {"feedback", bench_feedback},
                                                        {"gate", bench_gate},
                                                        {"managed", bench_managed},
                                                        {"report", bench_report}};
  const Words chosen(arguments + 1, arguments + count);
  for (const std::string& name : chosen) {
    if (!benchmarks.contains(name))
      throw std::runtime_error("choose among cost, feedback, gate, managed and report");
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
