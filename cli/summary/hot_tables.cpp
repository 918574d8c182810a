#include "cli/summary/hot_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "cli/log.h"
#include "cli/summary/facts.h"
#include "cli/terminal.h"
#include "output/base/text.h"
#include "output/profile/frames.h"
#include "output/profile/short_names.h"
#include "output/query/pattern.h"

namespace sampler::cli {
namespace {

using output::HotFunction;
using HotFunctions = std::span<const HotFunction>;

constexpr std::size_t most_own_rows = 5;

HotFunctions first_of(HotFunctions functions, std::size_t most) {
  return functions.first(std::min(functions.size(), most));
}

// Most of a server's wall time is that of its idle threads, which tells nothing. 0 if that is all there is.
double share_not_idle(const SummaryDetails& details) {
  double all = 0;
  for (const HotFunction& place : details.not_idle) all += place.self;
  return all < 0.0005 ? 0 : all;
}

// `figures_of` gives the start of a row. The row of a wait has more than a function, and that is cut to fit.
template <typename FiguresOf>
void print_functions(const std::string& titles, HotFunctions functions, const FiguresOf& figures_of) {
  if (functions.empty()) return;
  const std::size_t used = figures_of(functions.front()).size();
  const std::size_t room = terminal_width() < 40 ? SIZE_MAX : terminal_width() - used;
  std::vector<output::NameToFit> names;
  names.reserve(functions.size());
  for (const HotFunction& function : functions)
    names.push_back({std::string_view(function.name).substr(0, function.name.find(": ")),
                     std::min(room, output::usual_name_width)});
  const std::vector<std::string> fitted = output::fit_names(names);
  log::info(titles);
  for (std::size_t row = 0; row < functions.size(); ++row) {
    const std::size_t left = room - std::min(room, output::character_count(fitted[row]));
    log::info(fmt::format("{}{}{}", figures_of(functions[row]), fitted[row],
                          output::shortened(functions[row].name.substr(names[row].name.size()), left)));
  }
  log::info("");
}

}  // namespace

bool libraries_hide_own_code(const output::Summary& summary, const SummaryDetails& details) {
  constexpr double least_hidden = 0.1;
  double hidden = 0;
  for (const HotFunction& own : first_of(summary.hottest_own, most_own_rows)) {
    const auto plain = std::ranges::find(summary.hottest, own.name, &HotFunction::name);
    hidden += own.self - (plain != summary.hottest.end() ? plain->self : 0);
  }
  return hidden > least_hidden * (share_not_idle(details) > 0 ? share_not_idle(details) : 1);
}

void print_hot_tables(const output::Summary& summary, const SummaryDetails& details) {
  const double not_idle = share_not_idle(details);
  const double whole = not_idle > 0 ? not_idle : 1;
  const auto share = [&](const HotFunction& row) { return fmt::format("{:>7}  ", percent(row.self, whole)); };
  const auto both = [&](const HotFunction& row) {
    return fmt::format("{:>7} {:>7}  ", percent(row.self, whole), percent(row.total, whole));
  };
  if (not_idle > 0) {
    HotFunctions places = first_of(details.not_idle, log::shows(log::Level::detail) ? 32 : 10);
    while (!places.empty() && places.back().self < 0.0005 * whole) places = places.first(places.size() - 1);
    print_functions(fmt::format("  share  of the {} of the threads' time that was not idle", percent(whole)),
                    places, share);
  } else {
    print_functions("   self   total  function", summary.hottest, both);
  }
  if (!details.libraries_hide_own_code) return;
  print_functions("   self   total  own function, with the libraries that it calls",
                  first_of(summary.hottest_own, most_own_rows), both);
}

void print_next_step(const output::Summary& summary, const SummaryDetails& details) {
  // What needs no quotes in a shell.
  static const output::Pattern plain(R"(^[\w:./-]+$)");
  if (!details.libraries_hide_own_code || summary.hottest_own.empty() || !plain.matches(details.stored_in)) return;
  const std::string& name = summary.hottest_own.front().name;
  if (output::is_offset(name)) return;
  const std::string brief = output::fit_name(name, 60);
  const std::string pattern = plain.matches(brief) ? brief : fmt::format("'{}'", brief);
  if (brief.find('\'') == std::string::npos)
    print_fact("Next", fmt::format("`sampler report {} --source {}` shows the lines of your hottest function",
                                   details.stored_in, pattern));
}

}  // namespace sampler::cli
