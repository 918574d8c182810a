#include "output/reports/wait_view.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "output/query/waits.h"

namespace sampler::output {
namespace {

// A client has a new port for each connection, and so have a server's clients. The end that many share is the one
// that tells what they are.
class Connections {
 public:
  explicit Connections(const Profile& profile) {
    for (const Function& function : profile.functions) {
      const auto wait = parse_wait(function.name);
      const auto ends = wait ? ends_of(wait->object) : std::nullopt;
      if (!ends) continue;
      partners_[ends->first].insert(ends->second);
      partners_[ends->second].insert(ends->first);
    }
  }

  std::string name_of(std::string_view object) {
    const auto ends = ends_of(object);
    if (!ends) return std::string(object);
    const std::size_t of_local = partners_[ends->first].size();
    const std::size_t of_remote = partners_[ends->second].size();
    return fmt::format("{}{} -> {}", object.substr(0, 4), of_remote > of_local ? "*" : ends->first,
                       of_local > of_remote ? "*" : ends->second);
  }

 private:
  static std::optional<std::pair<std::string_view, std::string_view>> ends_of(std::string_view object) {
    const std::size_t arrow = object.find(" -> ", 4);
    if (arrow == std::string_view::npos || (!object.starts_with("tcp ") && !object.starts_with("udp ")))
      return std::nullopt;
    return std::pair(object.substr(4, arrow - 4), object.substr(arrow + 4));
  }

  std::map<std::string_view, std::set<std::string_view>> partners_;
};

// "a lock in pthread_mutex_lock", "tcp * -> 10.0.0.9:5432 in poll"
std::string waits_on(const WaitMeaning& meaning, const Wait& wait, Connections& connections) {
  const bool has_object = !wait.object.empty() && wait.object != "socket";
  const bool has_kind = meaning.kind != WaitKind::unknown && wait.state != "stopped";
  const std::string what =
      has_object ? connections.name_of(wait.object) : std::string(has_kind ? name_of(meaning.kind) : wait.state);
  const bool has_name = meaning.called && meaning.called->function->name.find("+0x") == std::string::npos;
  const std::string_view through = has_name && !has_object ? meaning.called->function->name : wait.call;
  return through.empty() ? what : fmt::format("{}, in {}", what, through);
}

// The runtimes' own threads have no row while they are idle.
std::vector<Row> wait_rows(const Profile& profile, Waits& waits) {
  Connections connections(profile);
  std::map<std::pair<std::string, bool>, Row> by_name;
  for (const Stack& stack : profile.stacks) {
    const auto wait = wait_of(profile, stack);
    if (!wait || stack.weight <= 0) continue;
    const WaitMeaning meaning = waits.of(stack);
    if (!meaning.own && meaning.is_idle) continue;
    const std::vector<Place> places =
        meaning.own ? std::vector{*meaning.own} : innermost_places(profile, stack, meaning, 1);
    WaitRow parts = {places.empty() ? std::string(marker::unnamed) : places.front().function->name,
                     name_of(meaning.kind), waits_on(meaning, *wait, connections), meaning.is_idle};
    std::string name = fmt::format("{}: {}{}", places.empty() ? parts.function : describe(places.front()),
                                   parts.waits_on, meaning.is_idle ? " [idle]" : "");
    Row& row = by_name[{name, meaning.is_idle}];
    row.name = std::move(name);
    row.wait = std::move(parts);
    row.total = row.self += Tally(stack);
  }
  std::vector<Row> rows;
  rows.reserve(by_name.size());
  for (auto& [name, row] : by_name) rows.push_back(std::move(row));
  return rows;
}

bool is_idle_row(const Row& row) { return row.wait && row.wait->is_idle; }

}  // namespace

void add_wait_rows(const Profile& profile, const ReportOptions& options, Report& report) {
  const Cutoff& cutoff = options.cutoff;
  Waits waits(profile, options.text.own);
  report.rows = wait_rows(profile, waits);
  const std::size_t count = report.rows.size();
  std::erase_if(report.rows, [&](const Row& row) { return share_of(row.self, report.all) < cutoff.threshold; });
  std::stable_sort(report.rows.begin(), report.rows.end(), [](const Row& a, const Row& b) {
    return std::pair(is_idle_row(a), b.self.weight) < std::pair(is_idle_row(b), a.self.weight);
  });
  if (cutoff.top != 0) report.rows.resize(std::min(report.rows.size(), cutoff.top));
  report.left_out = count - report.rows.size();
}

std::vector<HotFunction> busy_places(const Profile& profile) {
  Waits waits(profile);
  std::map<std::string, double> weights;
  for (const Row& row : wait_rows(profile, waits)) {
    if (!is_idle_row(row)) weights[row.name] = row.self.weight;
  }
  for (const Stack& stack : profile.stacks) {
    const Function& leaf = profile.functions[profile.locations[stack.locations.front()].lines.front().function];
    if (!parse_wait(leaf.name)) weights[leaf.name] += static_cast<double>(stack.weight);
  }
  std::vector<HotFunction> places;
  const auto all = static_cast<double>(total_weight(profile));
  for (const auto& [name, weight] : weights) {
    if (weight > 0) places.push_back({name, weight / all, weight / all});
  }
  std::stable_sort(places.begin(), places.end(), [](const auto& a, const auto& b) { return a.self > b.self; });
  return places;
}

}  // namespace sampler::output
