// What sampling, dumping, unwinding and naming cost, each beside its peer. All tools take turns in each round.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "output/formats/pprof.h"
#include "tests/bench/bench.h"

namespace sampler::test {
namespace {

constexpr int rounds = 5;
constexpr int seconds = 5;
const std::string length = std::to_string(seconds);
const Words programs = {"CPython", "Redis", "C++"};

void measure_program(const std::string& name, const Child& target, Series& series) {
  target.wait_for_work(0.3);
  const Cost cost = measure_recording(target, seconds);
  series[name + " cpu"].push_back(cost.result.cpu_seconds);
  series[name + " wait"].push_back(cost.seconds_after_last_sample);
  series[name + " memory"].push_back(cost.result.peak_megabytes);
  series[name + " ticks"].push_back(cost.ticks);
  const Scratch folder;
  const Result recorded = run_timed(perf_record(target, length), {folder.path()}).result;
  target.signal(SIGKILL);
  // With inlined calls, as we give them, perf takes many times as long.
  const Timed named =
      run_timed({"perf", "script", "--no-inline", "-F", "comm,ip,sym", "-i", "data"}, {folder.path()});
  series[name + " perf cpu"].push_back(recorded.cpu_seconds + named.result.cpu_seconds);
  series[name + " perf wait"].push_back(named.seconds);
  series[name + " perf memory"].push_back(std::max(recorded.peak_megabytes, named.result.peak_megabytes));
}

void measure_programs(const Scratch& files, Series& series) {
  measure_program("CPython", Target({"/usr/bin/python3", source_path("targets/busy.py")}), series);
  const Scratch folder;
  const Child server({"redis-server", "--port", "0", "--unixsocket", folder / "socket", "--save", ""});
  wait_until("redis listens", [&] { return std::filesystem::exists(folder / "socket"); });
  const Child load({"redis-benchmark", "-s", folder / "socket", "-q", "-n", "2000000000", "-r", "10000", "-P", "16",
                    "-t", "set"});
  measure_program("Redis", server, series);
  measure_program("C++", Child(Words{sampler_program(), "report"} + Words(2000, files / "large.pb.gz")), series);
}

void measure_threads(Series& series) {
  const Target hundred({build_target("../bench/growth.c"), "threads", "100"});
  const std::map<std::string, Words> commands = {{"dump", {sampler_program(), "dump", hundred.pid()}},
                                                 {"eu-stack", {"eu-stack", "-i", "-s", "-p", hundred.pid()}},
                                                 {"gdb",
                                                  {"gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off",
                                                   "-p", hundred.pid(), "-ex", "thread apply all bt"}}};
  for (const auto& [name, command] : commands) series[name].push_back(1000 * run_timed(command).seconds);
  hundred.signal(SIGKILL);
  const Cost cost = measure_recording(Target({build_target("../bench/growth.c"), "threads", "1000"}), seconds);
  series["sleepers"].push_back(100 * cost.result.cpu_seconds / seconds);
  series["sleepers ticks"].push_back(cost.ticks);
}

void measure_brief_children(Series& series) {
  const Words job = {"sh", "-c", R"(for round in $(seq 200); do "$0" 5; done)",
                     build_target("../bench/brief_work.c")};
  const double alone = run_timed(job).result.cpu_seconds;
  series["job"].push_back(alone);
  series["run"].push_back(
      run_timed(Words{sampler_program(), "run", "-o", "job.pb.gz", "--"} + job).result.cpu_seconds - alone);
}

// A profile of 3,000 random places in our own code that has no names, and the same places as text.
void write_addresses(const Scratch& files) {
  const Child target(Words{sampler_program(), "report"} + Words(2000, files / "large.pb.gz"));
  target.wait_for_work(0.1);
  output::Profile profile = measure_recording(target, 1, {"--no-symbols"}).profile;
  const output::Mapping code = profile.mappings.at(0);
  const output::Location model = *std::ranges::find(profile.locations, 0, &output::Location::mapping);
  profile.locations.clear();
  profile.stacks.clear();
  std::string text;
  std::mt19937_64 random(1);
  for (output::Index index = 0; index < 3000; ++index) {
    profile.locations.push_back({0, code.start + random() % (code.end - code.start), model.lines});
    profile.stacks.push_back({{index}, 0, 1, profile.period});
    text += fmt::format("{:#x}\n", profile.locations.back().address);
  }
  write_text(files / "addresses.pb.gz", output::write_pprof(profile));
  write_text(files / "addresses", text);
}

void measure_naming(const Scratch& files, Series& series) {
  const std::map<std::string, Words> commands = {
      {"naming", {sampler_program(), "symbolize", "addresses.pb.gz", "-o", "named.pb.gz"}},
      {"llvm", {"sh", "-c", "exec llvm-symbolizer -e \"$0\" <addresses", sampler_program()}}};
  for (const auto& [name, command] : commands) {
    series[name].push_back(1000 * run_timed(command, {files.path()}).seconds);
    series[name + " memory"].push_back(run_timed(command, {files.path()}, true).result.peak_megabytes);
  }
}

void measure_unwinding(const Scratch& files, Series& series) {
  const Child target(Words{sampler_program(), "report"} + Words(2000, files / "large.pb.gz"));
  target.wait_for_work(0.1);
  const std::string program = std::filesystem::path(sampler_program()).parent_path() / "tests/time_unwinders";
  const Words times = split(run_timed({program, target.pid()}).result.out, ' ');
  series["unwind"].push_back(std::stod(times.at(0)));
  series["libdw"].push_back(std::stod(times.at(1)));
}

struct Row {
  std::string what;
  std::string ours;
  std::string peer;  // empty if the goal is no ratio
  double most = 0;
  int digits = 1;
  std::string ticks;
};

bool print_row(const Row& row, Series& series) {
  const double value = median(series[row.ours]) / (row.peer.empty() ? 1 : median(series[row.peer]));
  const bool met = value <= row.most && (row.ticks.empty() || median(series[row.ticks]) >= 90);
  fmt::print("| {} | {} | {} | {} | {:.3g} | {} | {} |\n", row.what, spread_text(series[row.ours], row.digits),
             row.peer.empty() ? "" : spread_text(series[row.peer], row.digits),
             row.peer.empty() ? "" : fmt::format("{:.2g}", value), row.most,
             row.ticks.empty() ? "" : spread_text(series[row.ticks], 0), met ? "met" : "MISSED");
  return met;
}

bool print_table(Series& series) {
  std::vector<Row> rows = {
      {"A busy thread loses, %; perf", "auto", "perf", 1.2, 1, "auto ticks"},
      {"The same; perf copying 63 KB, as we do", "auto", "whole perf", 1.2, 1, "auto ticks"},
      {"The same with `--engine ptrace`; the bare loop", "ptrace", "bare", 1.15, 1, "ptrace ticks"}};
  for (const std::string& name : programs)
    rows.push_back({"CPU for " + name + ", s; perf", name + " cpu", name + " perf cpu", 0.5, 2, name + " ticks"});
  for (const std::string& name : programs)
    rows.push_back({"Wait for " + name + ", s; `perf script`", name + " wait", name + " perf wait", 0.1, 3});
  for (const std::string& name : programs)
    rows.push_back({"Peak memory for " + name + ", MB", name + " memory", "", 100, 0});
  const std::string dumper = median(series["gdb"]) < median(series["eu-stack"]) ? "gdb" : "eu-stack";
  rows.insert(rows.end(),
              {{"CPU that `run` adds to 200 children of 5 ms, s; the job", "run", "job", 0.1, 3},
               {"`dump` of 100 threads, ms; " + dumper, "dump", dumper, 0.5, 0},
               {"One busy thread among 1,000 sleepers, % of a core", "sleepers", "", 5, 1, "sleepers ticks"},
               {"Unwinding, ns a frame; libdw", "unwind", "libdw", 0.05, 0},
               {"Naming 3,000 addresses, ms; llvm-symbolizer", "naming", "llvm", 1, 0},
               {"The same, MB", "naming memory", "llvm memory", 1, 0},
               {"Start to first sample, ms", "auto first", "", 50, 0}});
  fmt::print(
      "\n| at 1 ms; peer | sampler | peer | ratio | at most | ticks, % | |\n|---|---|---|---|---|---|---|\n");
  bool all_met = true;
  for (const Row& row : rows) all_met &= print_row(row, series);
  fmt::print("\n");
  for (const std::string name :
       {"nothing", "bare ticks", "gdb", "CPython perf memory", "Redis perf memory", "C++ perf memory"})
    fmt::print("{}: {}\n", name, spread_text(series[name], 1));
  return all_met;
}

}  // namespace

bool bench_speed() {
  require_perf();
  const Scratch files;
  write_large_profile(files / "large.pb.gz", 20'000);
  write_addresses(files);
  Series series;
  const char* asked = std::getenv("SAMPLER_ROUNDS");
  for (int left = asked != nullptr ? std::stoi(asked) : rounds; left > 0; --left) {
    fmt::print(stderr, "{} to go\n", left);
    measure_losses({build_target("../bench/gauge.c")}, {"bare", "ptrace", "auto", "perf", "whole perf"}, 3, series);
    measure_brief_children(series);
    measure_programs(files, series);
    measure_threads(series);
    measure_naming(files, series);
    measure_unwinding(files, series);
  }
  return print_table(series);
}

}  // namespace sampler::test
