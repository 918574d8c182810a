// What `sampler run` costs a job of many short processes, where other sessions want every core.
#include <fmt/core.h>

#include <list>
#include <thread>

#include "output/formats/pprof.h"
#include "tests/bench/bench.h"

namespace sampler::test {

bool bench_crowd() {
  const std::string program = build_target("../bench/brief_work.c");
  const ChildOptions own_session = {.has_own_session = true};
  std::list<Child> spinners;
  while (spinners.size() < 3 * std::size_t{std::thread::hardware_concurrency()})
    spinners.emplace_back(Words{program, "600000"}, own_session);

  const Scratch folder;
  const std::string profile = folder / "job.pb.gz";
  std::map<std::string, double> ratios;
  fmt::print(
      "| each child uses | alone, s | under `sampler run`, s | ratio | `[unsampled]`, % "
      "|\n|---|---|---|---|---|\n");
  for (const std::string milliseconds : {"5", "1"}) {
    const Words job = {"sh", "-c", R"(for round in $(seq 200); do "$0" "$1"; done)", program, milliseconds};
    Series series;
    for (int round = 0; round < 5; ++round) {
      series["alone"].push_back(run_timed(job, own_session).seconds);
      series["recorded"].push_back(
          run_timed(Words{sampler_program(), "run", "-o", profile, "--"} + job, own_session).seconds);
      const output::Statistics statistics = output::read_pprof(read_file(profile)).statistics.value();
      series["unsampled"].push_back(100 * statistics.unsampled_s / statistics.sampled_s);
    }
    ratios[milliseconds] = median(series["recorded"]) / median(series["alone"]);
    fmt::print("| {} ms | {} | {} | {:.2f} | {} |\n", milliseconds, spread_text(series["alone"], 2),
               spread_text(series["recorded"], 2), ratios[milliseconds], spread_text(series["unsampled"], 0));
  }
  bool all_met = true;
  for (const auto& [milliseconds, ratio] : ratios)
    all_met = judge("time over that alone, with children of " + milliseconds + " ms", ratio, 0, 1.3) && all_met;
  return all_met;
}

}  // namespace sampler::test
