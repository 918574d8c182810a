#include "cli/export/file_hook.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "cli/export/user_labels.h"
#include "cli/log.h"
#include "cli/signals.h"
#include "cli/units.h"
#include "output/io/files.h"

namespace sampler::cli {
namespace {

bool uses_argument(std::string_view command) {
  const auto has = [&](std::string_view form) { return command.find(form) != std::string_view::npos; };
  return has("$1") || has("${1") || has("$@") || has("$*");
}

// Empty if it succeeded.
std::string failure_of(const ShellCommand::Outcome& outcome, bool is_overdue, attach::Duration time_limit) {
  if (!outcome.start_failure.empty()) return "could not start: " + outcome.start_failure;
  if (outcome.was_killed && is_overdue)
    return fmt::format("was killed after {}; --on-file-timeout allows more", format_time(seconds(time_limit)));
  if (outcome.was_killed) return "was killed, as sampler is ending";
  if (!outcome.status) return "was ended by a signal";
  return *outcome.status == 0 ? "" : fmt::format("failed with status {}", *outcome.status);
}

}  // namespace

FileHook::FileHook(const OutputOptions& options, std::function<void()> clear_line)
    : time_limit_(options.on_file_timeout), clear_line_(std::move(clear_line)) {
  if (options.on_file.empty()) return;
  command_.emplace(options.on_file, "SAMPLER_LABELS", labels_json(options.labels));
  if (!uses_argument(options.on_file))
    log::info(R"(The --on-file command does not use the file's path; to pass it, write --on-file 'upload "$1"')");
}

void FileHook::add(const std::string& path) {
  if (!command_ || output::is_stream(path)) return;
  std::unique_lock lock(mutex_);
  // SIGUSR1 writes the same file again, and the command that waits will see the new one.
  if (std::ranges::find(waiting_, path) != waiting_.end()) return;
  waiting_.push_back(path);
  try {
    if (!thread_.joinable()) thread_ = start_background_thread([this] { work(); });
  } catch (const std::system_error&) {
    // The file waits, and the next one tries again.
    log::detail("cannot start a thread for --on-file");
  }
  changed_.notify_all();
  if (waiting_.size() <= most_waiting) return;
  const std::string oldest = std::move(waiting_.front());
  waiting_.pop_front();
  lock.unlock();
  report({{true, fmt::format("--on-file was not run for '{}', as {} later files wait", oldest, most_waiting)}});
}

std::vector<std::string> FileHook::unfinished() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> paths(waiting_.begin(), waiting_.end());
  if (running_) paths.push_back(*running_);
  return paths;
}

void FileHook::work() {
  for (std::unique_lock lock(mutex_);;) {
    changed_.wait(lock, [&] { return !waiting_.empty() || is_stopping_; });
    if (is_stopping_) return;
    const std::string path = std::move(waiting_.front());
    waiting_.pop_front();
    running_ = path;
    lock.unlock();
    run_for(path);
    lock.lock();
    running_.reset();
    changed_.notify_all();
  }
}

void FileHook::run_for(const std::string& path) try {
  const attach::Time start = attach::Clock::now();
  const auto is_overdue = [&] { return attach::Clock::now() - start >= time_limit_; };
  const ShellCommand::Outcome outcome = command_.value().run(path.starts_with('-') ? "./" + path : path,
                                                             [&] { return is_stopping_ || is_overdue(); });
  const std::string failure = failure_of(outcome, is_overdue(), time_limit_);
  std::vector<Message> messages;
  std::istringstream lines(outcome.output);
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) messages.push_back({!failure.empty(), "--on-file: " + line});
  }
  // Last, as `top` has room for one line.
  if (!failure.empty()) messages.push_back({true, fmt::format("--on-file for '{}' {}", path, failure)});
  report(messages);
} catch (const std::bad_alloc&) {
  log::warning("--on-file ran out of memory");
}

void FileHook::hold_reports() {
  const std::lock_guard lock(reporting_);
  held_.emplace();
}

void FileHook::report(const std::vector<Message>& messages) {
  const std::lock_guard lock(reporting_);
  if (!held_) return print(messages);
  held_->insert(held_->end(), messages.begin(), messages.end());
}

void FileHook::print(const std::vector<Message>& messages) const {
  if (!messages.empty()) clear_line_();
  for (const Message& message : messages) (message.is_warning ? log::warning : log::info)(message.text);
}

void FileHook::wait_for_commands() {
  using namespace std::chrono_literals;
  const attach::Time start = attach::Clock::now();
  for (bool has_told = false;;) {
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, 20ms, [&] { return waiting_.empty() && !running_; })) return;
    lock.unlock();
    const attach::Duration waited = attach::Clock::now() - start;
    // The signal that ended the recording, and its repeats, do not end this too.
    if ((stop_requested().exchange(false) && waited >= 300ms) || waited / 2 >= time_limit_) return;
    if (waited >= 500ms && !std::exchange(has_told, true)) {
      log::info(
          fmt::format("Waiting up to {} for --on-file (Ctrl-C ends it)", format_time(2 * seconds(time_limit_))));
    }
  }
}

void FileHook::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void FileHook::finish(bool may_wait) {
  {
    const std::lock_guard lock(reporting_);
    print(std::exchange(held_, std::nullopt).value_or(std::vector<Message>()));
  }
  if (may_wait && thread_.joinable()) wait_for_commands();
  stop();
  for (const std::string& path : std::exchange(waiting_, {}))
    log::warning(fmt::format("--on-file was not run for '{}', as sampler is ending", path));
}

}  // namespace sampler::cli
