#pragma once

#include <string>

#include "tests/support/toolchain.h"

// Each benchmark prints a table, and returns whether its goals are met.
namespace sampler::test {

bool bench_cost();
bool bench_feedback();
bool bench_gate();
bool bench_managed();
bool bench_report();

// Prints whether the value is in its range, and returns that.
bool judge(const std::string& what, double value, double least, double most);

double median(std::vector<double> values);

// "median (least-most)"
std::string spread_text(const std::vector<double>& values, int digits);

struct Timed {
  Result result;
  double seconds = 0;
};

// Throws unless it succeeds.
Timed run_timed(const Words& command);

}  // namespace sampler::test
