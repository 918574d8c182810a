#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "output/formats/pprof.h"
#include "tests/bench/bench.h"
#include "tests/support/profiles.h"

namespace sampler::test {
namespace {

using Seconds = std::chrono::duration<double>;

// Pages that processes share count once.
double megabytes_of(const std::string& id) {
  const std::string text = read_file("/proc/" + id + "/smaps_rollup");
  const std::size_t field = text.find("\nPss:");
  return field != std::string::npos ? std::stod(text.substr(field + 5)) / 1024 : 0;
}

}  // namespace

bool judge(const std::string& what, double value, double least, double most) {
  const bool met = value >= least && value <= most;
  fmt::print("{:<7}{}: {:.3g}\n", met ? "met" : "MISSED", what, value);
  return met;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

std::string spread_text(const std::vector<double>& values, int digits) {
  return fmt::format("{1:.{0}f} ({2:.{0}f}-{3:.{0}f})", digits, median(values), std::ranges::min(values),
                     std::ranges::max(values));
}

Timed run_timed(const Words& command, const ChildOptions& options, bool watches_memory) {
  const auto start = std::chrono::steady_clock::now();
  Child child(command, options);
  double peak = 0;
  // The id stays the child's until it is collected.
  for (siginfo_t exit = {}; watches_memory && exit.si_pid == 0;) {
    double sum = megabytes_of(child.pid());
    for (const std::string& id : child.children()) sum += megabytes_of(id);
    peak = std::max(peak, sum);
    std::this_thread::sleep_for(std::min<Seconds>((std::chrono::steady_clock::now() - start) / 20, Seconds(0.1)));
    ::waitid(P_PID, child.id(), &exit, WEXITED | WNOHANG | WNOWAIT);
  }
  siginfo_t exit = {};
  ::waitid(P_PID, child.id(), &exit, WEXITED | WNOWAIT);
  const Seconds taken = std::chrono::steady_clock::now() - start;
  Result result = child.wait();
  if (result.status != 0) throw std::runtime_error(command.front() + " failed: " + result.err);
  result.peak_megabytes = std::max(result.peak_megabytes, peak);
  return {result, taken.count()};
}

Cost measure_recording(const Child& target, int seconds, const Words& flags, bool watches_memory) {
  const Scratch folder;
  const auto start = std::chrono::system_clock::now().time_since_epoch();
  Cost cost = {run_timed(Words{sampler_program(), "attach", target.pid(), "-d", std::to_string(seconds), "-o",
                               "out.pb.gz", "-o", "out.folded"} +
                             flags,
                         {folder.path()}, watches_memory)
                   .result};
  cost.profile = output::read_pprof(read_file(folder / "out.pb.gz"));
  const output::Statistics& statistics = cost.profile.statistics.value();
  // A thread that is not running has no sample due.
  const auto taken = static_cast<double>(statistics.ticks);
  cost.ticks = 100 * std::min(taken / (taken + static_cast<double>(statistics.missed_ticks)),
                              static_cast<double>(statistics.samples) / (1000 * statistics.sampled_s));
  // A thread gets its event at the first tick, and that fires one period later.
  cost.seconds_to_first_sample = Seconds(cost.profile.started - start).count() + 0.002;
  const auto written = std::chrono::file_clock::to_sys(std::filesystem::last_write_time(folder / "out.folded"));
  cost.seconds_after_last_sample =
      std::max(Seconds(written.time_since_epoch() - cost.profile.started - cost.profile.duration).count(), 0.001);
  return cost;
}

void write_large_profile(const std::string& path, std::size_t stacks) {
  const pid_t writer = ::fork();
  if (writer == 0) {
    write_text(path, output::write_pprof(large_profile(stacks)));
    ::_exit(0);
  }
  ::waitpid(writer, nullptr, 0);
}

}  // namespace sampler::test
