// How often `diff --fail-above 5%` is wrong about real runs.
#include <fmt/core.h>

#include <optional>

#include "output/input.h"
#include "output/reports/report.h"
#include "tests/bench/bench.h"

namespace sampler::test {
namespace {

constexpr int pairs = 50;
constexpr int folder_runs = 5;
constexpr double job_seconds = 2.5;

class Job {
 public:
  // Sizes the work so that `checksum` takes 30% of it on this machine.
  explicit Job(std::string kind) : kind_(std::move(kind)) {
    const Scratch folder;
    for (int step = 0; step < 3; ++step) {
      const output::Profile profile = record(folder / "trial.pb.gz", 1);
      const double share = share_of_checksum(profile);
      rounds_ *= 0.7 * job_seconds / ((1 - share) * profile.statistics->sampled_s);
      passes_ *= (0.3 / 0.7) / (share / (1 - share));
    }
  }

  output::Profile record(const std::string& path, double slowness) const {
    output_of({sampler_program(), "run", "-q", "-o", path, "--", build_target("job.c"),
               fmt::format("{:.0f}", rounds_), fmt::format("{:.0f}", passes_ * slowness), kind_});
    return output::parse_profile(read_file(path));
  }

  static double share_of_checksum(const output::Profile& profile) {
    const std::vector<output::HotFunction> functions = output::hot_functions(profile);
    return std::ranges::find(functions, "checksum", &output::HotFunction::name)->total;
  }

 private:
  std::string kind_;
  double rounds_ = 400;
  double passes_ = 2500;
};

struct Verdicts {
  int failed = 0;
  int caught = 0;  // with the right function blamed
  int unjudged = 0;
  int all = 0;

  void add(const std::string& base, const std::string& now) {
    const Result result = run({sampler_program(), "diff", base, now, "--fail-above", "5%"});
    if (result.status != 0 && result.status != 1 && result.status != 4) throw std::runtime_error(result.err);
    failed += result.status == 1 ? 1 : 0;
    caught += result.status == 1 && split(result.out, '\n').back().find("checksum") != std::string::npos ? 1 : 0;
    unjudged += result.status == 4 ? 1 : 0;
    ++all;
  }
  std::string cell(int count) const { return fmt::format("{} of {} ({})", count, all, unjudged); }
};

// Unchanged and slower runs take turns. Each unchanged one is the base of the next of either kind.
bool measure(const std::string& kind, bool is_busy) {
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
    shares.push_back(100 * Job::share_of_checksum(base));
    if (run > 0) same.add(file("base", run - 1), file("base", run));
    if (run == pairs) break;
    job.record(file("slow", run), 1.4);
    slower.add(file("base", run), file("slow", run));
  }
  for (int run = 0; run < pairs; run += folder_runs) {
    if (run > 0) same_folders.add(group("base", run - 1), group("base", run));
    slower_folders.add(group("base", run), group("slow", run));
  }
  fmt::print("| {} | {} | {} | {} | {} | {} | {} | {} |\n", kind, is_busy ? "busy" : "idle", spread_text(totals, 2),
             spread_text(shares, 0), same.cell(same.failed), slower.cell(slower.caught),
             same_folders.cell(same_folders.failed), slower_folders.cell(slower_folders.caught));
  std::fflush(stdout);
  return same.failed <= 1 && slower.caught >= 48;
}

}  // namespace

bool bench_gate() {
  fmt::print(
      "In brackets: verdicts of cannot judge.\n\n| job | other core | CPU time, s | `checksum`, % | pairs: false "
      "alarms | caught | "
      "5 runs a side: false alarms | caught |\n|---|---|---|---|---|---|---|---|\n");
  int rows_met = 0;
  for (const bool is_busy : {false, true}) {
    for (const char* kind : {"arithmetic", "mixed"}) rows_met += measure(kind, is_busy) ? 1 : 0;
  }
  return judge("rows with at most 1 false alarm and at least 48 caught, of 4", rows_met, 4, 4);
}

}  // namespace sampler::test
