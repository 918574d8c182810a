#include "cli/top/view.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "cli/units.h"
#include "output/base/text.h"

namespace sampler::cli {
namespace {

using Look = Screen::Look;
constexpr int escape = 27;
constexpr std::size_t thread_width = 26;

std::string share_text(double part, double whole) { return part > 0 ? output::format_share(part / whole) : "-"; }

std::string runtime_line(const ThreadTotals::Thread& thread) {
  std::string text;
  for (const auto& [activity, time] : thread.in_runtime)
    text +=
        fmt::format("{} {} {}", text.empty() ? "In the runtime:" : ",", activity, share_text(time, thread.time));
  return text;
}

std::size_t moved(std::size_t from, std::ptrdiff_t by, std::size_t last) {
  return static_cast<std::size_t>(
      std::clamp(static_cast<std::ptrdiff_t>(from) + by, std::ptrdiff_t{0}, static_cast<std::ptrdiff_t>(last)));
}

}  // namespace

void TopView::update(const RecentTotals& log) {
  if (std::exchange(is_stale_, false) || !is_paused_) activity_ = shows_whole_ ? log.whole() : log.recent();
}

void TopView::press(int key) {
  const auto page = static_cast<std::ptrdiff_t>(page_);
  const auto show = [&](bool lists_threads, const std::string& thread) {
    lists_threads_ = lists_threads;
    thread_ = thread;
    first_row_ = 0;
  };
  message_.clear();
  switch (key) {
    case ' ':
    case 'p': is_paused_ = !is_paused_; break;
    case 'o': by_total_ = !by_total_; break;
    case 'a':
      shows_whole_ = !shows_whole_;
      is_stale_ = true;
      break;
    case 't': show(!lists_threads_, ""); break;
    case '\n': show(false, lists_threads_ ? selected_ : thread_); break;
    case escape: show(!thread_.empty(), ""); break;
    case Screen::up: --move_; break;
    case Screen::down: ++move_; break;
    case Screen::page_up: move_ -= page; break;
    case Screen::page_down: move_ += page; break;
    case Screen::home: move_ = INT32_MIN; break;
    default: break;
  }
}

std::vector<TopView::Row> TopView::function_rows(const ThreadTotals::Thread& thread) const {
  std::vector<std::tuple<double, double, std::string_view>> order;
  order.reserve(thread.functions.size());
  for (const auto& [name, times] : thread.functions)
    order.emplace_back(by_total_ ? -times.total : -times.self, by_total_ ? -times.self : -times.total, name);
  std::ranges::sort(order);
  std::vector<Row> rows;
  rows.reserve(order.size());
  for (const auto& [first, second, name] : order) {
    const std::string& tier = thread.functions.at(std::string(name)).tier;
    rows.push_back({fmt::format("{:>7} {:>7}  ", share_text(by_total_ ? -second : -first, thread.time),
                                share_text(by_total_ ? -first : -second, thread.time)),
                    tier.empty() ? std::string(name) : fmt::format("{}  [{}]", name, tier)});
  }
  return rows;
}

std::vector<TopView::Row> TopView::thread_rows(double all) const {
  std::multimap<double, Row, std::greater<>> busiest_first;
  for (const auto& [title, thread] : activity_.threads) {
    const auto hottest =
        std::ranges::max_element(thread.functions, {}, [](const auto& entry) { return entry.second.self; });
    const std::string name = output::shortened(title, thread_width);
    busiest_first.emplace(thread.time,
                          Row{fmt::format("{:>7}  {}{:{}}  {}", share_text(thread.time, all), name, "",
                                          thread_width - output::character_count(name), hottest->first),
                              title});
  }
  std::vector<Row> rows;
  rows.reserve(busiest_first.size());
  for (auto& [time, row] : busiest_first) rows.push_back(std::move(row));
  return rows;
}

std::string TopView::heading(const ThreadTotals::Thread& shown) const {
  const double length = seconds(activity_.length);
  if (length <= 0) return "Waiting for the first samples";
  const std::string stretch = fmt::format("{} {:.0f} s: {}", shows_whole_ ? "All" : "Last", std::max(length, 1.0),
                                          format_count(shown.samples, "sample"));
  if (measure_ != "cpu") return stretch + " of wall time";
  if (shown.samples == 0) return stretch + "; nothing is running (--mode wall shows waits)";
  return fmt::format("{}, {:.0f}% of a core", stretch, 100 * shown.time / 1e9 / length);
}

std::string TopView::help() const {
  return fmt::format("q quit  {}  a {}  p {}  s save",
                     lists_threads_ ? "Enter its functions  t back"
                                    : fmt::format("o sort by {}  t threads", by_total_ ? "self" : "total"),
                     shows_whole_ ? "last 5 s" : "all time", is_paused_ ? "resume" : "pause");
}

std::vector<Screen::Line> TopView::lines(std::size_t height) {
  const auto one = activity_.threads.find(thread_);
  const ThreadTotals::Thread shown = thread_.empty()                  ? activity_.all_threads()
                                     : one != activity_.threads.end() ? one->second
                                                                      : ThreadTotals::Thread();
  const std::vector<Row> rows = lists_threads_ ? thread_rows(shown.time) : function_rows(shown);
  std::vector<Screen::Line> lines = {
      {fmt::format("{}, {}{}", process_,
                   thread_.empty() ? format_count(activity_.threads.size(), "thread") : "thread " + thread_,
                   is_paused_ ? "  PAUSED (still recording)" : ""),
       Look::strong},
      {heading(shown)},
      {runtime_line(shown)},
      {lists_threads_
           ? fmt::format("{:>7}  {:{}}  hottest function", "share", "thread", thread_width)
           : fmt::format("{:>7} {:>7}  function", by_total_ ? "self" : "*self", by_total_ ? "*total" : "total"),
       Look::reversed}};

  page_ = std::max<std::size_t>(height, lines.size() + 2) - lines.size() - 1;
  const std::ptrdiff_t move = std::exchange(move_, 0);
  if (lists_threads_ && !rows.empty()) {
    const auto found = std::ranges::find(rows, selected_, &Row::name);
    const std::size_t row =
        moved(found == rows.end() ? 0 : static_cast<std::size_t>(found - rows.begin()), move, rows.size() - 1);
    selected_ = rows[row].name;
    first_row_ = std::clamp(first_row_, row - std::min(row, page_ - 1), row);
  } else {
    first_row_ = moved(first_row_, move, rows.size() - std::min(rows.size(), page_));
  }
  for (std::size_t row = first_row_; row < std::min(rows.size(), first_row_ + page_); ++row) {
    const bool is_selected = lists_threads_ && rows[row].name == selected_;
    lines.push_back(
        {rows[row].figures + (lists_threads_ ? "" : rows[row].name), is_selected ? Look::reversed : Look::plain});
  }
  lines.resize(std::max<std::size_t>(height, 2) - 1);
  lines.push_back(message_.empty() ? Screen::Line{help(), Look::faint} : Screen::Line{message_, Look::strong});
  return lines;
}

}  // namespace sampler::cli
