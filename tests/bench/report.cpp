// Reading a million stacks beside `go tool pprof`, and how quick the flame graph is with large profiles.
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>

#include "output/formats/pprof.h"
#include "tests/bench/bench.h"
#include "tests/e2e/commands/page_profiles.h"
#include "tests/support/profiles.h"

namespace sampler::test {
bool bench_report() {
  require_program("go", "golang-go");
  require_browser();
  const Scratch folder;
  const std::string path = folder / "million.pb.gz";
  write_large_profile(path, 1'000'000);
  const std::vector<std::pair<std::string, Words>> commands = {
      {"go tool pprof -top", {"go", "tool", "pprof", "-top", "-symbolize=none", path}},
      {"sampler report", {sampler_program(), "report", path}},
      {"sampler report --tree", {sampler_program(), "report", "--tree", path}}};
  std::map<std::string, std::vector<double>> seconds;
  std::map<std::string, std::vector<double>> megabytes;
  for (int round = 0; round < 3; ++round) {
    for (const auto& [name, command] : commands) {
      const Timed timed = run_timed(command);
      seconds[name].push_back(timed.seconds);
      megabytes[name].push_back(timed.result.peak_megabytes);
    }
  }
  fmt::print("| median (range) | time, s | peak MB |\n|---|---|---|\n");
  for (const auto& [name, command] : commands)
    fmt::print("| `{}` | {} | {} |\n", name, spread_text(seconds[name], 2), spread_text(megabytes[name], 0));

  write_large_profile(folder / "large.pb.gz", 100'000);
  write_text(folder / "timed.pb.gz", output::write_pprof(million_profile()));
  for (const auto& [file, title] :
       {std::pair("large.pb.gz", "100,000 stacks"), {"timed.pb.gz", "a million timed samples"}}) {
    output_of({sampler_program(), "convert", folder / file, "-o", folder / "page.html"});
    fmt::print("\n{}\n", output_of({"node", source_path("browser/timings.mjs"), folder / "page.html", title}));
  }

  const std::string& peer = commands[0].first;
  const std::string& ours = commands[1].first;
  const bool is_quick =
      judge("at least 3 times as fast as pprof", median(seconds[peer]) / median(seconds[ours]), 3, 1e9);
  return judge("in no more memory", median(megabytes[ours]) / median(megabytes[peer]), 0, 1) && is_quick;
}

}  // namespace sampler::test
