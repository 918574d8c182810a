#pragma once

#include <optional>
#include <string>
#include <vector>

#include "output/profile/statistics.h"
#include "output/query/grouping.h"
#include "output/query/pattern.h"
#include "output/query/tally.h"

namespace sampler::output {

// Which rows are worth showing.
struct Cutoff {
  std::size_t top = 32;  // 0 means all
  double threshold = 0;
};

enum class View : std::uint8_t { flat, tree, callers, waits, callees, source };

struct ReportOptions {
  TextOptions text;
  Cutoff cutoff;
  View view = View::flat;
  std::optional<Pattern> subject;  // the functions whose callers, callees or source are shown
  bool by_total = false;           // the order of the flat view
  bool markers_last = false;       // in the flat view, where only the program's functions are of interest
};

// The parts of the name of a row of waits.
struct WaitRow {
  std::string function;
  std::string_view kind;
  std::string waits_on;
  bool is_idle = false;
};

struct Row {
  std::string name;
  std::size_t depth = 0;
  Tally self;
  Tally total;  // recursion counts once
  Home home;    // refers to the profile
  std::optional<WaitRow> wait;
};

struct Report {
  Tally all;
  // A row of a tree is followed by its callees, and in the callers view by its callers. There `self` is the time in
  // the function's own code, when it was reached this way.
  std::vector<Row> rows;
  std::size_t left_out = 0;  // rows; of a tree, the branches off the rows that are shown
};

Report make_report(const Profile& profile, const ReportOptions& options);

// Every name of a function, the one with the most time of its own first.
std::vector<HotFunction> hot_functions(const Profile& profile);

// The same for the program's own, whose `self` takes in the libraries that they call. Waits are left out.
std::vector<HotFunction> hot_own_functions(const Profile& profile, const std::vector<Pattern>& claims);

}  // namespace sampler::output
