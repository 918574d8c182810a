#pragma once

#include <string>
#include <vector>

#include "cli/screen.h"
#include "cli/top/rows.h"

namespace sampler::cli {

// What `top` shows, and what its keys do to that.
class TopView {
 public:
  // `targets` is as "Process 12" or "Processes that match 'nginx'".
  TopView(std::string targets, std::string measure) : targets_(std::move(targets)), measure_(std::move(measure)) {}

  // Does nothing while it is paused, unless a key asked for another stretch of time.
  void update(const RecentTotals& log);
  void press(int key);
  void tell(std::string message) { message_ = std::move(message); }

  std::vector<Screen::Line> lines(std::size_t height, std::size_t width);

 private:
  enum class Page : std::uint8_t { functions, threads, processes };

  void show(Page page);
  void enter();
  void go_back();
  void choose_process();
  void scroll(const std::vector<TopTable::Row>& rows);
  std::string title(std::size_t threads) const;
  std::string heading(const ThreadTotals::Thread& shown) const;
  std::string core_use(const ThreadTotals::Thread& shown) const;
  std::string help() const;
  std::string& selected() { return shown_ == Page::processes ? selected_process_ : selected_thread_; }

  std::string targets_;
  std::string measure_;
  ThreadTotals activity_;
  std::string message_;
  bool is_paused_ = false;
  bool is_stale_ = false;
  bool shows_whole_ = false;
  bool by_total_ = false;
  bool has_several_ = false;  // processes, at any time so far
  bool was_steered_ = false;  // a key has chosen the page
  Page shown_ = Page::functions;
  // Whose functions or threads are shown; empty means all.
  std::string process_;
  std::string thread_;
  std::string process_title_;  // kept for when it has no more samples
  // In the lists, whose order changes.
  std::string selected_process_;
  std::string selected_thread_;
  std::ptrdiff_t move_ = 0;
  std::size_t first_row_ = 0;
  std::size_t page_rows_ = 1;
};

}  // namespace sampler::cli
