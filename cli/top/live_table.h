#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>

#include "cli/screen.h"
#include "cli/top/view.h"

namespace sampler::cli {

// Keeps the terminal on a thread of its own, so that neither a slow terminal nor a slow module holds up the other.
// Log lines go to its last row.
class LiveTable {
 public:
  explicit LiveTable(TopView view);
  LiveTable(const LiveTable&) = delete;
  LiveTable& operator=(const LiveTable&) = delete;
  ~LiveTable() { close(); }

  // From any thread.
  void add(ThreadTotals latest);

  // Gives the terminal back, and repeats the log lines there.
  void close();

 private:
  void run();

  TopView view_;
  RecentTotals log_;
  std::optional<Screen> screen_;
  std::mutex mutex_;
  std::vector<ThreadTotals> arrivals_;
  std::vector<std::string> messages_;
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

}  // namespace sampler::cli
