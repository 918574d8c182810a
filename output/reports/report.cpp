#include "output/reports/report.h"

#include <algorithm>
#include <tuple>

#include "output/profile/frames.h"
#include "output/query/own_code.h"
#include "output/reports/tree_views.h"
#include "output/reports/wait_view.h"

namespace sampler::output {
namespace {

void add_flat_rows(const Profile& profile, const Grouping& grouping, const ReportOptions& options, Report& report) {
  struct Sum {
    const Stack* counted_in = nullptr;
    Tally total;
    Tally self;
    std::string_view name;
    const Home* home = nullptr;
  };
  std::vector<Sum> sums(grouping.names().size());
  std::vector<Index> path;
  for (const Stack& stack : profile.stacks) {
    const Tally tally(stack);
    grouping.path_of(stack, path);
    sums[path.front()].self += tally;
    for (const Index name : path) {
      if (std::exchange(sums[name].counted_in, &stack) != &stack) sums[name].total += tally;
    }
  }
  for (Index index = 0; index < sums.size(); ++index) {
    sums[index].name = grouping.names()[index];
    sums[index].home = &grouping.home_of(index);
  }
  std::erase_if(sums, [](const Sum& sum) { return sum.total.weight <= 0; });

  const Tally Sum::*first = options.by_total ? &Sum::total : &Sum::self;
  const Tally Sum::*second = options.by_total ? &Sum::self : &Sum::total;
  std::ranges::sort(sums, [&](const Sum& a, const Sum& b) {
    return std::tie((b.*first).weight, (b.*second).weight, a.name, a.home->qualifier) <
           std::tie((a.*first).weight, (a.*second).weight, b.name, b.home->qualifier);
  });
  if (options.markers_last)
    std::stable_partition(sums.begin(), sums.end(), [](const Sum& sum) { return !is_marker(sum.name); });
  const Cutoff& cutoff = options.cutoff;
  for (const Sum& sum : sums) {
    if (cutoff.top != 0 && report.rows.size() == cutoff.top) break;
    if (share_of(sum.*first, report.all) < cutoff.threshold) continue;
    report.rows.push_back({std::string(sum.name), 0, sum.self, sum.total, *sum.home});
  }
  report.left_out = sums.size() - report.rows.size();
}

Report report_by(const Grouping& grouping, const Profile& profile, const ReportOptions& options) {
  Report report;
  for (const Stack& stack : profile.stacks) report.all += Tally(stack);
  switch (options.view) {
    case View::flat:
    case View::source: add_flat_rows(profile, grouping, options, report); break;
    case View::tree: add_tree_rows(profile, grouping, options.cutoff, report); break;
    case View::waits: add_wait_rows(profile, options, report); break;
    case View::callers: add_caller_rows(profile, grouping, options.subject.value(), options.cutoff, report); break;
    case View::callees: add_callee_rows(profile, grouping, options.subject.value(), options.cutoff, report); break;
  }
  return report;
}

}  // namespace

Report make_report(const Profile& profile, const ReportOptions& options) {
  return report_by(Grouping(profile, options.text, Namesakes(profile)), profile, options);
}

std::vector<HotFunction> hot_functions(const Profile& profile) {
  Report report = report_by(Grouping(profile, {}), profile, {.cutoff = {0}});
  std::vector<HotFunction> functions;
  functions.reserve(report.rows.size());
  for (Row& row : report.rows)
    functions.push_back({std::move(row.name), share_of(row.self, report.all), share_of(row.total, report.all)});
  return functions;
}

std::vector<HotFunction> hot_own_functions(const Profile& profile, const std::vector<Pattern>& claims) {
  const OwnCode own(profile, claims);
  const Grouping grouping(profile, {});
  const auto all = static_cast<double>(total_weight(profile));
  std::vector<HotFunction> functions(grouping.names().size());
  std::vector<const Stack*> counted_in(functions.size());
  for (const Stack& stack : profile.stacks) {
    if (stack.weight <= 0 || is_blocked(profile.label_sets[stack.labels])) continue;
    const double share = static_cast<double>(stack.weight) / all;
    double self = share;
    for (const Index location : stack.locations) {
      const std::span<const Index> names = grouping.names_at(location);
      for (std::size_t line = 0; line < names.size(); ++line) {
        if (!own.has(location, line) || std::exchange(counted_in[names[line]], &stack) == &stack) continue;
        functions[names[line]].self += std::exchange(self, 0);
        functions[names[line]].total += share;
      }
    }
  }
  for (std::size_t name = 0; name < functions.size(); ++name) {
    if (functions[name].self > 0) functions[name].name = grouping.names()[name];
  }
  std::erase_if(functions, [](const HotFunction& function) { return function.self <= 0; });
  std::ranges::sort(
      functions, [](const auto& a, const auto& b) { return std::tie(b.self, a.name) < std::tie(a.self, b.name); });
  return functions;
}

}  // namespace sampler::output
