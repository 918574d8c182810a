// What the times of the samples cost, in a file and in CPU time.
#include <fmt/core.h>

#include "output/formats/pprof.h"
#include "tests/bench/bench.h"
#include "tests/support/languages.h"

namespace sampler::test {

bool bench_timeline() {
  constexpr int rounds = 15;
  bool all_met = true;
  {
    const Target target({build_target("workloads.c"), "spinners", "2"});
    const Scratch folder;
    run_timed({sampler_program(), "attach", target.pid(), "-d", "60s", "-o", folder / "minute.pb.gz"});
    const std::string file = read_file(folder / "minute.pb.gz");
    fmt::print("A minute of two busy threads has {} samples.\n", output::total_samples(output::read_pprof(file)));
    all_met &= judge("its file, kB", static_cast<double>(file.size()) / 1e3, 0, 1000);
  }
  fmt::print("\n| target | bytes a sample | CPU with times, % of that without |\n|---|---|---|\n");
  const std::vector<std::pair<std::string, Words>> targets = {
      {"C, 3 functions", {build_target("split.c")}},
      {"C, 3,000 stacks", {build_target("../bench/growth.c"), "stacks", "3000"}},
      {"Python", shop_target("python-3.11", "mixed")}};
  for (const auto& [title, command] : targets) {
    const Target target(command);
    Series series;
    for (int round = 0; round < rounds; ++round) {
      const Cost without = measure_recording(target, 3, {"--no-timeline"}, false);
      Cost with = measure_recording(target, 3, {}, false);
      series["cpu"].push_back(100 * with.result.cpu_seconds / without.result.cpu_seconds);
      const std::size_t size = output::write_pprof(with.profile).size();
      with.profile.timeline.reset();
      series["bytes"].push_back(static_cast<double>(size - output::write_pprof(with.profile).size()) /
                                static_cast<double>(output::total_samples(with.profile)));
    }
    const bool is_met = median(series["cpu"]) < 105;
    all_met &= is_met;
    fmt::print("| {} | {:.1f} | {} |{}\n", title, median(series["bytes"]), spread_text(series["cpu"], 1),
               is_met ? "" : " MISSED");
  }
  return all_met;
}

}  // namespace sampler::test
