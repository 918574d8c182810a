#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "cli/export/shell_command.h"
#include "cli/options.h"

namespace sampler::cli {

// Runs the command of --on-file for each file in turn, on a thread of its own. Without that flag it does nothing.
class FileHook {
 public:
  // Beyond this, the oldest file goes without its command.
  static constexpr std::size_t most_waiting = 64;

  // `clear_line` is called before each report. Throws UsageError.
  FileHook(const OutputOptions& options, std::function<void()> clear_line);
  FileHook(const FileHook&) = delete;
  FileHook& operator=(const FileHook&) = delete;
  ~FileHook() { stop(); }

  // For a file that is complete. It never waits for a command, and never fails.
  void add(const std::string& path);

  // The files whose command has not ended.
  std::vector<std::string> unfinished() const;

  // Keeps reports back until `finish`, while the terminal changes hands and the summary is printed.
  void hold_reports();

  // If it `may_wait`, gives the commands that are left twice the time limit, or until Ctrl-C. Then kills them.
  void finish(bool may_wait);

 private:
  struct Message {
    bool is_warning = false;
    std::string text;
  };

  void work();
  void run_for(const std::string& path);
  void wait_for_commands();
  void stop();
  void report(const std::vector<Message>& messages);
  void print(const std::vector<Message>& messages) const;

  std::optional<ShellCommand> command_;
  attach::Duration time_limit_;
  std::function<void()> clear_line_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> waiting_;
  std::optional<std::string> running_;
  std::atomic<bool> is_stopping_ = false;

  std::mutex reporting_;
  std::optional<std::vector<Message>> held_;

  std::thread thread_;  // from the first file on: `run` forks after this object is made
};

}  // namespace sampler::cli
