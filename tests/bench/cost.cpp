// What sampling one busy thread each millisecond costs, beside perf and beside the floor for ptrace.
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "output/formats/pprof.h"
#include "tests/bench/bench.h"

namespace sampler::test {
namespace {

constexpr int rounds = 7;
constexpr int seconds = 5;

enum Measure { lost, cpu, memory, ticks, wait };
using Run = std::map<Measure, double>;

double modified_at(const std::string& path) {
  struct stat status = {};
  ::stat(path.c_str(), &status);
  return static_cast<double>(status.st_ctim.tv_sec) + static_cast<double>(status.st_ctim.tv_nsec) / 1e9;
}

Run measure(const std::string& tool) {
  Target gauge({build_target("bench/gauge.c")});
  const Scratch folder;
  const std::string length = std::to_string(seconds);
  const Words sampler = {sampler_program(), "attach", gauge.pid(), "-d", length, "-o",
                         "out.pb.gz",       "-o",     "out.folded"};
  const std::map<std::string, Words> commands = {
      {"nothing", {"sleep", length}},
      {"bare loop", {build_target("bench/bare_loop.c"), gauge.pid(), length}},
      {"ptrace", sampler + Words{"--engine", "ptrace"}},
      {"auto", sampler},
      {"perf",
       {"perf", "record", "-N", "-e", "cpu-clock", "-F", "1000", "--call-graph", "dwarf", "-o", "data", "-p",
        gauge.pid(), "sleep", length}}};
  gauge.signal(SIGUSR1);
  const Result result = run(commands.at(tool), {folder.path()});
  if (result.status != 0) throw std::runtime_error(tool + " failed: " + result.err);
  Run measured = {{lost, 100 * std::stod(gauge.finish())}};
  if (tool == "nothing") return measured;

  measured[cpu] = 100 * result.cpu_seconds / seconds;
  measured[memory] = result.peak_megabytes;
  constexpr double due = seconds * 1000;
  if (tool == "bare loop") measured[ticks] = 100 * std::stod(result.out) / due;
  if (tool == "ptrace" || tool == "auto") {
    const output::Profile profile = output::read_pprof(read_file(folder / "out.pb.gz"));
    measured[ticks] = 100 * static_cast<double>(profile.statistics.value().samples) / due;
    measured[wait] = modified_at(folder / "out.folded") -
                     std::chrono::duration<double>(profile.started + profile.duration).count();
  }
  if (tool == "perf") {
    const auto start = std::chrono::steady_clock::now();
    const Result named = run({"perf", "script", "--no-inline", "-F", "comm,ip,sym", "-i", "data"}, {folder.path()});
    measured[wait] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    measured[cpu] += 100 * named.cpu_seconds / seconds;
    measured[memory] = std::max(measured[memory], named.peak_megabytes);
    const auto is_sample = [](const std::string& line) { return line.starts_with("gauge"); };
    measured[ticks] = 100 * static_cast<double>(std::ranges::count_if(split(named.out, '\n'), is_sample)) / due;
  }
  return measured;
}

class Table {
 public:
  void add(const std::string& tool, const Run& run) {
    for (const auto& [measure, value] : run) values_[{tool, measure}].push_back(value);
  }

  double median(const std::string& tool, Measure measure) const {
    return test::median(values_.at({tool, measure}));
  }

  std::string cell(const std::string& tool, Measure measure) const {
    const auto found = values_.find({tool, measure});
    if (found == values_.end()) return "";
    return spread_text(found->second, measure == wait ? 3 : measure == memory ? 0 : 1);
  }

 private:
  std::map<std::pair<std::string, Measure>, std::vector<double>> values_;
};

}  // namespace

bool bench_cost() {
  require_perf();
  const Words tools = {"nothing", "bare loop", "ptrace", "auto", "perf"};
  Table table;
  for (int round = 1; round <= rounds; ++round) {
    fmt::print(stderr, "round {} of {}\n", round, rounds);
    for (const std::string& tool : tools) table.add(tool, measure(tool));
  }
  fmt::print(
      "\n| median (range) | target loses, % | own CPU, % of a core | peak MB | ticks sampled, % | wait for names, "
      "s |\n|---|---|---|---|---|---|\n");
  for (const std::string& tool : tools) {
    fmt::print("| {} |", tool);
    for (const Measure measure : {lost, cpu, memory, ticks, wait}) fmt::print(" {} |", table.cell(tool, measure));
    fmt::print("\n");
  }
  fmt::print("\n");
  const auto added_loss = [&](const std::string& tool) {
    return table.median(tool, lost) - table.median("nothing", lost);
  };
  std::vector<bool> goals;
  for (const std::string engine : {"ptrace", "auto"}) {
    goals.insert(goals.end(),
                 {judge(engine + ": at least 90% of ticks sampled", table.median(engine, ticks), 90, 110),
                  judge(engine + ": loss at most 1.5 times the bare loop's",
                        added_loss(engine) / added_loss("bare loop"), -1, 1.5),
                  judge(engine + ": CPU at most 2 times the bare loop's",
                        table.median(engine, cpu) / table.median("bare loop", cpu), 0, 2),
                  judge(engine + ": at most 100 MB", table.median(engine, memory), 0, 100),
                  judge(engine + ": files within 0.5 s", table.median(engine, wait), -0.01, 0.5)});
  }
  return std::count(goals.begin(), goals.end(), false) == 0;
}

}  // namespace sampler::test
