#pragma once

#include <string>
#include <vector>

#include "output/gate/change.h"
#include "output/query/call_tree.h"
#include "output/query/own_code.h"
#include "output/reports/report.h"

namespace sampler::output {

// Each name's weight in each run.
class NameTallies {
 public:
  NameTallies(std::size_t names, std::size_t runs) : runs_(runs), tallies_(names * runs), whole_(runs) {}

  std::span<Tally> of(Index name) { return std::span(tallies_).subspan(name * runs_, runs_); }
  std::span<const Tally> of(Index name) const { return std::span(tallies_).subspan(name * runs_, runs_); }
  ByRun& whole() { return whole_; }
  const ByRun& whole() const { return whole_; }

 private:
  std::size_t runs_;
  std::vector<Tally> tallies_;
  ByRun whole_;
};

// The functions of both sides, matched with each other.
Namesakes namesakes_of(const Runs& runs);

// A name with fewer samples than this cannot raise an alarm, so it is no test.
constexpr double least_samples_of_test = 10;

// Of the total time. It is one test, so its margin needs no correction.
Change overall_change(const Runs& runs, const ByRun& whole);

// Two sides, name by name.
class Comparison {
 public:
  Comparison(const Runs& runs, const TextOptions& options);

  const Runs& runs() const { return runs_; }
  Key key() const { return key_; }
  const std::vector<std::string>& names() const { return grouping_.names(); }
  const Home& home_of(Index name) const { return grouping_.home_of(name); }
  // Unless the names are those of functions or lines, all are.
  bool is_own(Index name) const { return is_own_[name]; }
  bool is_all_own() const;
  // The path of a stack, up to the innermost of the program's own functions. Empty if it has none.
  std::span<const Index> own_path(std::size_t stack) const;
  // Whether it has enough samples to raise an alarm.
  bool is_test(Index name) const;
  const OwnCode& own_code() const { return own_code_; }
  const Paths& paths() const { return paths_; }
  const ChangeEstimator& estimator() const { return estimator_; }
  const NameTallies& totals() const { return totals_; }

  // With callees, and without the stacks that are `set_aside`.
  NameTallies totals_without(const std::vector<bool>& set_aside) const;

  // Of the stacks for whose number `belongs` is true.
  template <typename Belongs>
  ByRun tally_if(const Belongs& belongs) const {
    ByRun tallies(runs_.count);
    for (std::size_t stack = 0; stack < paths_.size(); ++stack) {
      if (belongs(stack)) add(stack, tallies);
    }
    return tallies;
  }
  void add(std::size_t stack, std::span<Tally> tallies) const;

  Tally sum_on(Side side, std::span<const Tally> tallies) const;

  Change overall() const { return overall_change(runs_, totals_.whole()); }

  struct Row {
    std::string name;
    Change self;
    Change total;
    Home home;

    // "slower", "new", "faster" or "gone". Empty if the change may be noise, or the runner's.
    std::string_view finding() const;
  };
  // The largest change of self first. `threshold` is about that change.
  std::vector<Row> rows(const Cutoff& cutoff) const;

 private:
  std::size_t count_tests() const;

  const Runs& runs_;
  Key key_;
  Grouping grouping_;
  Paths paths_;
  NameTallies totals_;
  ChangeEstimator estimator_;
  OwnCode own_code_;
  std::vector<bool> is_own_;
};

}  // namespace sampler::output
