#include "cli/top/view.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/units.h"
#include "output/profile/processes.h"

namespace sampler::cli {
namespace {

using Look = Screen::Look;
constexpr int escape = 27;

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
  if (!std::exchange(is_stale_, false) && is_paused_) return;
  activity_ = shows_whole_ ? log.whole() : log.recent();
  has_several_ = has_several_ || log.whole().count_real_processes() > 1;
  if (has_several_ && !was_steered_ && shown_ != Page::processes) {
    shown_ = Page::processes;
    first_row_ = 0;
  }
  if (const auto found = activity_.processes.find(process_); found != activity_.processes.end())
    process_title_ = output::title_with_id(found->second.title, found->second.id);
}

void TopView::show(Page page) {
  shown_ = page;
  was_steered_ = true;
  first_row_ = 0;
  thread_.clear();
  if (page == Page::processes) process_.clear();
}

void TopView::choose_process() {
  const auto found = activity_.processes.find(selected_process_);
  if (shown_ != Page::processes || found == activity_.processes.end()) return;
  process_ = selected_process_;
  process_title_ = output::title_with_id(found->second.title, found->second.id);
}

void TopView::enter() {
  if (shown_ == Page::functions) return;
  const std::string thread = shown_ == Page::threads ? selected_thread_ : "";
  choose_process();
  show(Page::functions);
  thread_ = thread;
}

void TopView::go_back() {
  if (!thread_.empty()) return show(Page::threads);
  show(has_several_ || !process_.empty() ? Page::processes : Page::functions);
}

void TopView::press(int key) {
  const auto page = static_cast<std::ptrdiff_t>(page_rows_);
  message_.clear();
  switch (key) {
    case ' ':
    case 'p': is_paused_ = !is_paused_; break;
    case 'o': by_total_ = !by_total_; break;
    case 'a':
      shows_whole_ = !shows_whole_;
      is_stale_ = true;
      break;
    case 't':
      choose_process();
      show(shown_ == Page::threads ? Page::functions : Page::threads);
      break;
    case 'l': show(shown_ == Page::processes ? Page::functions : Page::processes); break;
    case '\n': enter(); break;
    case escape: go_back(); break;
    case Screen::up: --move_; break;
    case Screen::down: ++move_; break;
    case Screen::page_up: move_ -= page; break;
    case Screen::page_down: move_ += page; break;
    case Screen::home: move_ = INT32_MIN; break;
    default: break;
  }
}

std::string TopView::title(std::size_t threads) const {
  const bool counts_processes = process_.empty() && (has_several_ || shown_ == Page::processes);
  return fmt::format(
      "{}, {}{}{}", process_.empty() ? targets_ : process_title_,
      counts_processes && thread_.empty() ? format_count(activity_.count_real_processes(), "process") + ", " : "",
      thread_.empty() ? format_count(threads, "thread") : "thread " + thread_,
      is_paused_ ? "  PAUSED (still recording)" : "");
}

std::string TopView::core_use(const ThreadTotals::Thread& shown) const {
  const auto length = static_cast<double>(activity_.length.count());
  const auto running = static_cast<double>(shown.use.running());
  std::string text = fmt::format("{:.0f}% of a core", 100 * running / length);
  if (shown.use.kernel > 0)
    text += fmt::format(" ({:.0f}% of it kernel)", 100 * static_cast<double>(shown.use.kernel) / running);
  double queued = static_cast<double>(shown.use.queued) / length;
  // In cpu mode only the sum for all threads is known.
  if (measure_ == "cpu" && process_.empty() && thread_.empty() && activity_.queue_watched_s > 0)
    queued = activity_.queued_s / activity_.queue_watched_s;
  return queued >= 0.005 ? fmt::format("{}, {:.0f}% queued", text, 100 * queued) : text;
}

std::string TopView::heading(const ThreadTotals::Thread& shown) const {
  const double length = seconds(activity_.length);
  if (length <= 0) return "Waiting for the first samples";
  const std::string stretch = fmt::format("{} {:.0f} s: {}", shows_whole_ ? "All" : "Last", std::max(length, 1.0),
                                          format_count(shown.samples, "sample"));
  if (measure_ != "cpu") return fmt::format("{} of wall time, {}", stretch, core_use(shown));
  if (shown.samples == 0) return stretch + "; nothing is running (--mode wall shows waits)";
  return fmt::format("{}, {}", stretch, core_use(shown));
}

std::string TopView::help() const {
  const std::string list = has_several_ || !process_.empty() ? "  l processes" : "";
  const std::string keys = shown_ == Page::processes ? "Enter functions  t threads  l all functions"
                           : shown_ == Page::threads
                               ? "Enter its functions  t back" + list
                               : fmt::format("o sort by {}  t threads{}", by_total_ ? "self" : "total", list);
  return fmt::format("q quit  {}  a {}  p {}  s save", keys, shows_whole_ ? "last 5 s" : "all time",
                     is_paused_ ? "resume" : "pause");
}

void TopView::scroll(const std::vector<TopTable::Row>& rows) {
  const std::ptrdiff_t move = std::exchange(move_, 0);
  if (shown_ == Page::functions || rows.empty()) {
    first_row_ = moved(first_row_, move, rows.size() - std::min(rows.size(), page_rows_));
    return;
  }
  const auto found = std::ranges::find(rows, selected(), &TopTable::Row::key);
  const std::size_t row =
      moved(found == rows.end() ? 0 : static_cast<std::size_t>(found - rows.begin()), move, rows.size() - 1);
  selected() = rows[row].key;
  first_row_ = std::clamp(first_row_, row - std::min(row, page_rows_ - 1), row);
}

std::vector<Screen::Line> TopView::lines(std::size_t height, std::size_t width) {
  ThreadTotals::Threads threads = activity_.threads_of(process_);
  const ThreadTotals::Thread shown = thread_.empty() ? ThreadTotals::sum_of(threads) : threads[thread_];
  const TopTable table = shown_ == Page::processes ? table_of_processes(activity_, width)
                         : shown_ == Page::threads ? table_of_threads(threads, width)
                                                   : table_of_functions(shown, by_total_, width);
  std::vector<Screen::Line> lines = {{title(threads.size()), Look::strong},
                                     {heading(shown)},
                                     {runtime_line(shown)},
                                     {table.titles, Look::reversed}};

  page_rows_ = std::max<std::size_t>(height, lines.size() + 2) - lines.size() - 1;
  scroll(table.rows);
  for (std::size_t row = first_row_; row < std::min(table.rows.size(), first_row_ + page_rows_); ++row) {
    const bool is_selected = shown_ != Page::functions && table.rows[row].key == selected();
    lines.push_back({table.rows[row].text, is_selected ? Look::reversed : Look::plain});
  }
  lines.resize(std::max<std::size_t>(height, 2) - 1);
  lines.push_back(message_.empty() ? Screen::Line{help(), Look::faint} : Screen::Line{message_, Look::strong});
  return lines;
}

}  // namespace sampler::cli
