// A dump of 100,000 goroutines, beside the one that Go makes itself.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "tests/bench/bench.h"

namespace sampler::test {
bool bench_stuck() {
  const Target target(
      {build("targets/stuck/goroutine_crowd.go", {downloaded("go-1.26/bin/go"), "build"}), "100000"});
  const std::string ours = "sampler dump";
  const std::string json = "sampler dump --json";
  const std::string peer = "runtime.Stack";
  Series seconds;
  Series megabytes;
  // A child's peak memory starts at ours, which reading its output would raise.
  const int nowhere = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
  for (std::size_t round = 1; round <= 5; ++round) {
    for (const auto& [name, flags] : {std::pair(ours, Words()), {json, {"--json"}}}) {
      const Timed timed = run_timed(Words{sampler_program(), "dump", target.pid()} + flags, {.out = nowhere}, true);
      seconds[name].push_back(timed.seconds);
      megabytes[name].push_back(timed.result.peak_megabytes);
    }
    target.signal(SIGUSR1);
    wait_until("Go has made its dump", [&] { return split(target.out(), '\n').size() > round; });
    const Words figures = split(split(target.out(), '\n').at(round), ' ');
    seconds[peer].push_back(std::stod(figures.at(0)));
    megabytes[peer].push_back(std::stod(figures.at(1)));
  }
  ::close(nowhere);
  fmt::print("| median (range) | time, s | peak MB |\n|---|---|---|\n");
  for (const std::string& name : {ours, json, peer})
    fmt::print("| `{}` | {} | {} |\n", name, spread_text(seconds[name], 2), spread_text(megabytes[name], 0));
  fmt::print("\n`{}` stops every goroutine for that time. Its memory is only that of its text.\n\n", peer);

  const bool is_whole =
      output_of({sampler_program(), "dump", target.pid()}).find("main.serve") != std::string::npos;
  if (!is_whole) throw std::runtime_error("the dump shows no goroutines");
  const bool is_quick = judge("under 2 s", median(seconds[ours]), 0, 2);
  return judge("under 200 MB", median(megabytes[ours]), 0, 200) && is_quick;
}

}  // namespace sampler::test
