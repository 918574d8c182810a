#include "cli/top/live_table.h"

#include "cli/log.h"
#include "cli/signals.h"

namespace sampler::cli {

LiveTable::LiveTable(TopView view) : view_(std::move(view)), screen_(std::in_place) {
  log::divert([this](const std::string& line) {
    const std::lock_guard lock(mutex_);
    messages_.push_back(line);
  });
  thread_ = start_background_thread([this] { run(); });
}

void LiveTable::add(ThreadTotals latest) {
  const std::lock_guard lock(mutex_);
  arrivals_.push_back(std::move(latest));
}

void LiveTable::close() {
  if (!screen_) return;
  closing_ = true;
  thread_.join();
  screen_.reset();
  log::divert(nullptr);
  for (const std::string& line : messages_) log::info(line);
}

void LiveTable::run() {
  std::size_t messages_shown = 0;
  for (int key = 0; !closing_; key = screen_->read_key()) {
    if (key == 'q' || key == Screen::hung_up) {
      stop_requested() = true;
      return;
    }
    if (key == 's') save_requested() = true;
    if (key != Screen::none) view_.press(key);

    std::unique_lock lock(mutex_);
    std::vector<ThreadTotals> arrivals = std::exchange(arrivals_, {});
    const bool has_message = std::exchange(messages_shown, messages_.size()) != messages_.size();
    if (has_message) view_.tell(messages_.back());
    lock.unlock();

    if (key == Screen::none && arrivals.empty() && !has_message) continue;
    for (ThreadTotals& latest : arrivals) log_.add(std::move(latest));
    view_.update(log_);
    screen_->draw(view_.lines(screen_->height(), screen_->width()));
  }
}

}  // namespace sampler::cli
