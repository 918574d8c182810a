#include "tests/bench/bench.h"

namespace sampler::test {

Words perf_record(const Child& target, const std::string& time, const std::string& graph) {
  return {"perf", "record", "-N",   "-e", "cpu-clock",  "-F",    "1000", "--call-graph",
          graph,  "-o",     "data", "-p", target.pid(), "sleep", time};
}

// perf lingers for a second after its last sample, so a share of all that time would flatter it.
void measure_losses(const Words& gauge_command, const Words& tools, int seconds, Series& series) {
  const std::string time = std::to_string(seconds);
  const std::string bare_loop = build_target("../bench/bare_loop.c");
  for (const std::string& tool : Words{"nothing"} + tools) {
    Target gauge(gauge_command);
    gauge.wait_for_work(0.3);
    const auto start = std::chrono::steady_clock::now();
    gauge.signal(SIGUSR1);
    if (tool == "nothing") run_timed({"sleep", time});
    if (tool == "perf") run_timed(perf_record(gauge, time));
    if (tool == "whole perf") run_timed(perf_record(gauge, time, "dwarf,64512"));
    if (tool == "bare")
      series["bare ticks"].push_back(std::stod(run_timed({bare_loop, gauge.pid(), time}).result.out) / seconds /
                                     10);
    if (tool == "ptrace" || tool == "auto") {
      // The bare loop has no such limit.
      const Cost cost = measure_recording(gauge, seconds, {"--engine", tool, "--max-overhead", "90%"}, false);
      series[tool + " ticks"].push_back(cost.ticks);
      series[tool + " cpu"].push_back(100 * cost.result.cpu_seconds / seconds);
      series[tool + " first"].push_back(1000 * cost.seconds_to_first_sample);
    }
    const std::chrono::duration<double> measured = std::chrono::steady_clock::now() - start;
    const double lost = 100 * std::stod(gauge.finish());
    series[tool].push_back(tool == "nothing" ? lost
                                             : (lost - series["nothing"].back()) * measured.count() / seconds);
  }
}

}  // namespace sampler::test
