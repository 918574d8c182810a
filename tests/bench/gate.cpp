// How often `diff --fail-above 5%` is wrong about real runs.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <optional>

#include "output/input.h"
#include "output/reports/report.h"
#include "tests/bench/bench.h"
#include "tests/support/languages.h"
#include "tests/support/managed.h"

namespace sampler::test {
namespace {

constexpr int pairs = 50;
constexpr int folder_runs = 5;
constexpr double job_seconds = 2.5;

struct JobKind {
  std::string name;
  Words command;  // before the rounds and the passes
  Words ending;
  std::string planted;  // the function whose work follows the passes
  double passes = 2500;
};

std::vector<JobKind> job_kinds() {
  return {
      {"arithmetic", {build_target("job.c")}, {"arithmetic"}, "checksum"},
      {"mixed", {build_target("job.c")}, {"mixed"}, "checksum"},
      {"STL", {build("targets/library_job.cpp", {"c++", "-std=c++20", "-O2", "-g"})}, {}, "shop::count_words"},
      {"Python", {program_of("python-3.11"), source_path("targets/library_job.py")}, {}, "count_words", 500},
      {".NET", managed_target("dotnet-10", "library-job"), {}, "Shop.LibraryJob.CountWords"},
  };
}

class Job {
 public:
  // Sizes the work so that the planted function takes 30% of it on this machine.
  explicit Job(JobKind kind) : kind_(std::move(kind)) {
    const Scratch folder;
    for (int step = 0; step < 4; ++step) {
      const output::Profile profile = record(folder / "trial.pb.gz", 1);
      const double share = share_of_planted(profile);
      rounds_ *= 0.7 * job_seconds / ((1 - share) * profile.statistics->sampled_s);
      kind_.passes *= (0.3 / 0.7) / (share / (1 - share));
    }
  }

  output::Profile record(const std::string& path, double slowness) const {
    output_of(Words{sampler_program(), "run", "-q", "-o", path, "--"} + kind_.command +
              Words{fmt::format("{:.0f}", rounds_), fmt::format("{:.0f}", kind_.passes * slowness)} + kind_.ending);
    return output::parse_profile(read_file(path));
  }

  double share_of_planted(const output::Profile& profile) const {
    const std::vector<output::HotFunction> functions = output::hot_functions(profile);
    return std::ranges::find(functions, kind_.planted, &output::HotFunction::name)->total;
  }

 private:
  JobKind kind_;
  double rounds_ = 400;
};

struct Verdicts {
  int failed = 0;
  int caught = 0;  // with the planted function blamed first
  int unjudged = 0;
  int all = 0;

  void add(const std::string& base, const std::string& now, const JobKind& kind) {
    const Result result = run({sampler_program(), "diff", base, now, "--fail-above", "5%", "--json"});
    if (result.status != 0 && result.status != 1 && result.status != 4) throw std::runtime_error(result.err);
    const nlohmann::json blamed = nlohmann::json::parse(result.out).at("blamed");
    failed += result.status == 1 ? 1 : 0;
    caught += !blamed.empty() && blamed[0]["name"] == kind.planted ? 1 : 0;
    unjudged += result.status == 4 ? 1 : 0;
    ++all;
  }
  std::string cell(int count) const { return fmt::format("{} of {} ({})", count, all, unjudged); }
};

// Unchanged and slower runs take turns. Each unchanged one is the base of the next of either kind.
bool measure(const JobKind& kind, bool is_busy) {
  std::optional<Target> neighbour;
  if (is_busy) neighbour.emplace(Words{build_target("split.c")});
  const Job job(kind);
  const Scratch folder;
  const auto group = [&](const char* side, int run) {
    return folder / fmt::format("{}-{}", side, run / folder_runs);
  };
  const auto file = [&](const char* side, int run) {
    std::filesystem::create_directories(group(side, run));
    return fmt::format("{}/{}.pb.gz", group(side, run), run);
  };
  std::vector<double> totals;
  std::vector<double> shares;
  std::array<Verdicts, 4> verdicts;
  auto& [same, slower, same_folders, slower_folders] = verdicts;
  for (int run = 0; run <= pairs; ++run) {
    const output::Profile base = job.record(file("base", run), 1);
    totals.push_back(base.statistics->sampled_s);
    shares.push_back(100 * job.share_of_planted(base));
    if (run > 0) same.add(file("base", run - 1), file("base", run), kind);
    if (run == pairs) break;
    job.record(file("slow", run), 1.4);
    slower.add(file("base", run), file("slow", run), kind);
  }
  for (int run = 0; run < pairs; run += folder_runs) {
    if (run > 0) same_folders.add(group("base", run - 1), group("base", run), kind);
    slower_folders.add(group("base", run), group("slow", run), kind);
  }
  fmt::print("| {} | {} | {} | {} | {} | {} | {} | {} |\n", kind.name, is_busy ? "busy" : "idle",
             spread_text(totals, 2), spread_text(shares, 0), same.cell(same.failed), slower.cell(slower.caught),
             same_folders.cell(same_folders.failed), slower_folders.cell(slower_folders.caught));
  std::fflush(stdout);
  return same.failed <= 1 && slower.caught >= 48;
}

}  // namespace

bool bench_gate() {
  fmt::print(
      "In brackets: verdicts of cannot judge.\n\n| job | other core | CPU time, s | planted, % | pairs: false "
      "alarms | caught | "
      "5 runs a side: false alarms | caught |\n|---|---|---|---|---|---|---|---|\n");
  const std::vector<JobKind> kinds = job_kinds();
  int rows_met = 0;
  for (const bool is_busy : {false, true}) {
    for (const JobKind& kind : kinds) rows_met += measure(kind, is_busy) ? 1 : 0;
  }
  return judge("rows with at most 1 false alarm and at least 48 caught, of 10", rows_met, 10, 10);
}

}  // namespace sampler::test
