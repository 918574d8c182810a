// What one recording of 200 processes costs, when two of them are busy.
#include <fmt/core.h>
#include <unistd.h>

#include "output/formats/pprof.h"
#include "tests/bench/bench.h"

namespace sampler::test {

bool bench_service() {
  const Scratch folder;
  const std::string name = fmt::format("svc{}x", ::getpid());
  std::filesystem::copy(build_target("service.c"), folder / name);
  const Target crowd({folder / name, "crowd", "200"});
  const std::string profile = folder / "all.pb.gz";
  const Words record = {
      sampler_program(), "attach", "--name", "^" + name + "$", "--rate", "10ms", "-d", "10", "-o", profile};
  Words ids = crowd.children();
  ids.push_back(crowd.pid());
  std::string id_list;
  for (const std::string& id : ids) id_list += (id_list.empty() ? "" : ",") + id;

  const std::vector<std::pair<std::string, Words>> ways = {
      {"default", record},
      {"`--engine ptrace`", record + Words{"--engine", "ptrace"}},
      {"`--mode wall`", record + Words{"--mode", "wall"}},
      {"`perf record`, which leaves the unwinding for later",
       {"perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "100", "--call-graph", "dwarf", "-o",
        folder / "data", "-p", id_list, "--", "sleep", "10"}}};
  std::map<std::string, Series> series;
  for (int round = 0; round < 3; ++round) {
    for (const auto& [way, command] : ways) {
      const Timed timed = run_timed(command, {}, true);
      series[way]["cpu"].push_back(100 * timed.result.cpu_seconds / 10);
      series[way]["memory"].push_back(timed.result.peak_megabytes);
      if (output::read_pprof(read_file(profile)).statistics.value().processes != ids.size())
        throw std::runtime_error("some processes were not sampled");
    }
  }
  fmt::print("| recording | CPU, % of a core | over perf's | peak memory, MB |\n|---|---|---|---|\n");
  for (const auto& [way, command] : ways) {
    fmt::print("| {} | {} | {:.1f} | {} |\n", way, spread_text(series[way]["cpu"], 1),
               median(series[way]["cpu"]) / median(series[ways.back().first]["cpu"]),
               spread_text(series[way]["memory"], 0));
  }
  const bool is_light = judge("CPU, in percent of a core", median(series["default"]["cpu"]), 0, 10);
  return judge("peak memory, in MB", median(series["default"]["memory"]), 0, 150) && is_light;
}

}  // namespace sampler::test
