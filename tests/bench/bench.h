#pragma once

#include <map>
#include <string>

#include "output/profile/profile.h"
#include "tests/support/toolchain.h"

// Each benchmark prints a table, and returns whether its goals are met.
namespace sampler::test {

bool bench_crowd();
bool bench_feedback();
bool bench_gate();
bool bench_growth();
bool bench_managed();
bool bench_report();
bool bench_service();
bool bench_speed();
bool bench_stalls();
bool bench_stuck();
bool bench_timeline();
bool bench_web();

// Prints whether the value is in its range, and returns that.
bool judge(const std::string& what, double value, double least, double most);

double median(std::vector<double> values);

// "median (least-most)"
std::string spread_text(const std::vector<double>& values, int digits);

// Each value of one name is from another round.
using Series = std::map<std::string, std::vector<double>>;

struct Timed {
  Result result;
  double seconds = 0;
};

// Throws unless it succeeds. With `watches_memory`, the peak is that of the process and its children together.
Timed run_timed(const Words& command, const ChildOptions& options = {}, bool watches_memory = false);

// What one `sampler attach` at 1 ms has cost.
struct Cost {
  Result result;
  output::Profile profile;
  double ticks = 0;  // in percent of those that were due
  double seconds_to_first_sample = 0;
  double seconds_after_last_sample = 0;
};
Cost measure_recording(const Child& target, int seconds, const Words& flags = {}, bool watches_memory = true);

Words perf_record(const Child& target, const std::string& time, const std::string& graph = "dwarf");

// One round, with a gauge like gauge.c. For each tool, adds what the gauge loses beyond its loss to "nothing", in
// percent of the time that is sampled. The tools are "auto", "ptrace", "bare", "perf", and "whole perf", which
// copies 63 KB of stack and not 8.
void measure_losses(const Words& gauge_command, const Words& tools, int seconds, Series& series);

// In a process of its own: a child's peak memory starts at that of its parent.
void write_large_profile(const std::string& path, std::size_t stacks);

}  // namespace sampler::test
