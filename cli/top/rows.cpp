#include "cli/top/rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "cli/units.h"
#include "output/base/text.h"
#include "output/profile/short_names.h"

namespace sampler::cli {
namespace {

constexpr std::size_t thread_width = 26;
constexpr std::size_t process_width = 30;

std::string padded(std::string_view text, std::size_t width) {
  const std::string cut = output::shortened(text, width);
  return cut + std::string(width - output::character_count(cut), ' ');
}

// What the figures before it leave for a name.
std::size_t room_after(std::size_t used, std::size_t width) {
  return std::min(width - std::min(width, used), output::usual_name_width);
}

std::string_view hottest_in(const ThreadTotals::Thread& thread) {
  const auto hottest =
      std::ranges::max_element(thread.functions, {}, [](const auto& entry) { return entry.second.self; });
  return hottest != thread.functions.end() ? std::string_view(hottest->first) : std::string_view();
}

template <typename Rank>
std::vector<TopTable::Row> rows_in(std::multimap<Rank, TopTable::Row, std::greater<>> ranked) {
  std::vector<TopTable::Row> rows;
  rows.reserve(ranked.size());
  for (auto& [rank, row] : ranked) rows.push_back(std::move(row));
  return rows;
}

}  // namespace

std::string share_text(double part, double whole) { return part > 0 ? output::format_share(part / whole) : "-"; }

TopTable table_of_functions(const ThreadTotals::Thread& thread, bool by_total, std::size_t width) {
  std::vector<std::tuple<double, double, std::string_view>> order;
  order.reserve(thread.functions.size());
  for (const auto& [name, times] : thread.functions)
    order.emplace_back(by_total ? -times.total : -times.self, by_total ? -times.self : -times.total, name);
  std::ranges::sort(order);
  TopTable table = {
      fmt::format("{:>7} {:>7}  function", by_total ? "self" : "*self", by_total ? "*total" : "total")};
  std::vector<output::NameToFit> names;
  names.reserve(order.size());
  for (const auto& [first, second, name] : order) {
    const std::string& tier = thread.functions.at(std::string(name)).tier;
    names.push_back({name, room_after(17 + (tier.empty() ? 0 : tier.size() + 4), width)});
  }
  const std::vector<std::string> fitted = output::fit_names(names);
  table.rows.reserve(order.size());
  for (std::size_t row = 0; row < names.size(); ++row) {
    const ThreadTotals::Times& times = thread.functions.at(std::string(names[row].name));
    table.rows.push_back(
        {fmt::format("{:>7} {:>7}  {}{}", share_text(times.self, thread.time), share_text(times.total, thread.time),
                     fitted[row], times.tier.empty() ? "" : fmt::format("  [{}]", times.tier))});
  }
  return table;
}

TopTable table_of_threads(const ThreadTotals::Threads& threads, std::size_t width) {
  double all = 0;
  for (const auto& [title, thread] : threads) all += thread.time;
  std::multimap<double, TopTable::Row, std::greater<>> ranked;
  for (const auto& [title, thread] : threads) {
    ranked.emplace(
        thread.time,
        TopTable::Row{fmt::format("{:>7}  {}  {}", share_text(thread.time, all), padded(title, thread_width),
                                  output::fit_name(hottest_in(thread), room_after(11 + thread_width, width))),
                      title});
  }
  return {fmt::format("{:>7}  {:{}}  hottest function", "share", "thread", thread_width),
          rows_in(std::move(ranked))};
}

TopTable table_of_processes(const ThreadTotals& totals, std::size_t width) {
  double all = 0;
  for (const auto& [key, process] : totals.processes) all += process.time;
  const double length = std::max(static_cast<double>(totals.length.count()), 1.0);
  // In wall mode the time of a process says only how many threads it has.
  std::multimap<std::pair<double, double>, TopTable::Row, std::greater<>> ranked;
  for (const auto& [key, process] : totals.processes) {
    const ThreadTotals::Thread sum = ThreadTotals::sum_of(process.threads);
    const auto running = static_cast<double>(sum.use.running());
    ranked.emplace(
        std::pair(running, sum.time),
        TopTable::Row{fmt::format("{:>7} {:>4.0f}% {:>7} {:>8}  {}  {}", share_text(sum.time, all),
                                  100 * running / length, share_text(static_cast<double>(sum.use.kernel), running),
                                  process.id != 0 ? key : "-", padded(process.title, process_width),
                                  output::fit_name(hottest_in(sum), room_after(34 + process_width, width))),
                      key});
  }
  return {fmt::format("{:>7} {:>5} {:>7} {:>8}  {:{}}  hottest function", "share", "CPU", "kernel", "pid",
                      "process", process_width),
          rows_in(std::move(ranked))};
}

}  // namespace sampler::cli
