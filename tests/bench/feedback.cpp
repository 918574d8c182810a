// What a program gains from being built again with its own profile.
#include <fmt/core.h>

#include <map>

#include "tests/bench/bench.h"

namespace sampler::test {

bool bench_feedback() {
  require_program("clang++", "clang");
  require_program("ld.lld", "lld");
  const Scratch folder;
  const Words compile = {"clang++",
                         "-O2",
                         "-gline-tables-only",
                         "-fdebug-info-for-profiling",
                         "-ffunction-sections",
                         "-fuse-ld=lld",
                         source_path("targets/json_job.cpp")};
  const std::string profile = folder / "job.afdo.txt";
  const std::string order = folder / "job.order";
  output_of(compile + Words{"-o", folder / "plain"});
  output_of({sampler_program(), "run", "-o", profile, "-o", order, "--", folder / "plain", "2000"});
  output_of(compile + Words{"-o", folder / "order", "-Wl,--symbol-ordering-file=" + order});
  output_of(compile + Words{"-o", folder / "afdo", "-fprofile-sample-use=" + profile});

  std::map<std::string, std::vector<double>> ratios;
  for (int round = 0; round < 21; ++round) {
    const Result plain = run_timed({folder / "plain", "100"}).result;
    for (const std::string build : {"plain", "order", "afdo"}) {
      const Result result = run_timed({folder / build, "100"}).result;
      if (result.out != plain.out) throw std::runtime_error(build + " gives another answer");
      ratios[build].push_back(result.cpu_seconds / plain.cpu_seconds);
    }
  }
  fmt::print("| build | CPU time over the plain build's, median (range) |\n|---|---|\n");
  for (const auto& [build, values] : ratios) fmt::print("| {} | {} |\n", build, spread_text(values, 3));
  return true;
}

}  // namespace sampler::test
