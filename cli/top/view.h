#pragma once

#include <string>
#include <vector>

#include "cli/screen.h"
#include "cli/top/thread_totals.h"

namespace sampler::cli {

// What `top` shows, and what its keys do to that.
class TopView {
 public:
  TopView(std::string process, std::string measure) : process_(std::move(process)), measure_(std::move(measure)) {}

  // Does nothing while it is paused, unless a key asked for another stretch of time.
  void update(const RecentTotals& log);
  void press(int key);
  void tell(std::string message) { message_ = std::move(message); }

  std::vector<Screen::Line> lines(std::size_t height);

 private:
  struct Row {
    std::string figures;
    std::string name;
  };

  std::vector<Row> function_rows(const ThreadTotals::Thread& thread) const;
  std::vector<Row> thread_rows(double all) const;
  std::string heading(const ThreadTotals::Thread& shown) const;
  std::string help() const;

  std::string process_;
  std::string measure_;
  ThreadTotals activity_;
  std::string message_;
  bool is_paused_ = false;
  bool is_stale_ = false;
  bool shows_whole_ = false;
  bool by_total_ = false;
  bool lists_threads_ = false;
  std::string thread_;    // whose functions are shown; empty means all
  std::string selected_;  // in the list of threads, whose order changes
  std::ptrdiff_t move_ = 0;
  std::size_t first_row_ = 0;
  std::size_t page_ = 1;
};

}  // namespace sampler::cli
