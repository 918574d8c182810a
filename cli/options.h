#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "attach/engine.h"
#include "output/format.h"
#include "output/query/folding.h"
#include "output/query/selection.h"
#include "output/reports/report.h"
#include "output/reports/table.h"
#include "output/timeline/conditions.h"
#include "unwind/runtimes/options.h"

namespace sampler::cli {

struct NamingOptions {
  std::vector<std::string> debug_folders;
  bool no_symbols = false;
  bool debuginfod = false;
  attach::Duration debuginfod_timeout = std::chrono::seconds(30);
};

struct OutputOptions {
  std::vector<std::string> paths;  // none means the default pair of files
  std::string format;              // empty means by extension
  std::string stats_path;
  std::optional<std::uint64_t> keep_bytes;
  output::TextOptions text;
  std::map<std::string, std::string> labels;  // for every sample
  std::string on_file;                        // a shell command; empty means none
  attach::Duration on_file_timeout = std::chrono::seconds(30);
  bool only_on_request = false;  // with no paths, nothing is written at the end
};

struct FlightOptions {
  std::optional<attach::Duration> last;
  std::vector<output::Condition> conditions;
};

struct RecordOptions {
  attach::SamplingOptions sampling;
  std::string engine = "auto";
  unwind::RuntimeOptions runtimes;
  NamingOptions naming;
  OutputOptions output;
  FlightOptions flight;  // with `last`, the intervals of `sampling.every` go into memory
  bool no_timeline = false;

  bool keeps_times() const { return !no_timeline || !flight.conditions.empty(); }
  // What is known of code is dropped if this many intervals in a row have not used it. A flight recorder's are too
  // short to tell by one.
  std::uint64_t intervals_remembered() const {
    return flight.last && sampling.every
               ? 1 + static_cast<std::uint64_t>(std::chrono::seconds(20) / *sampling.every)
               : 1;
  }
};

struct DumpOptions {
  attach::ThreadFilter wants_thread;
  attach::ProcessSelector selector;
  bool children = false;
  bool json = false;
  bool full = false;
  bool force_stops = false;
  bool interpreter_frames = false;
  NamingOptions naming;
};

struct ReadOptions {
  std::vector<std::string> paths;
  output::Selection selection;
  output::Folding folding;
  output::Style style;  // its width is not known yet
};

struct ReportCommandOptions {
  output::ReportOptions table;
  bool timeline = false;
  bool has_top = false;
  std::vector<std::string> source_folders;
};

struct DiffOptions {
  std::optional<double> fail_above;
  output::Cutoff cutoff;
  output::TimeRange base_times;
  OutputOptions graphs;
};

struct CompareOptions {
  std::array<std::string, 2> commands;  // for a shell, by `Side`
  double fail_above = 0.05;
  attach::Duration time_budget = std::chrono::minutes(5);
  std::string folder = "sampler-compare";
  std::vector<std::string> recording_flags;  // for each `sampler run`
  output::TextOptions text;
  output::Cutoff cutoff = {10};
};

struct CheckOptions {
  std::vector<std::string> budgets;
  std::vector<std::string> budget_files;
  output::TextOptions text;
};

}  // namespace sampler::cli
