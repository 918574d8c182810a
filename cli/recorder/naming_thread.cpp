#include "cli/recorder/naming_thread.h"

#include "cli/naming/profile_builder.h"

namespace sampler::cli {

using namespace std::chrono_literals;

NamingThread::NamingThread(const RecordOptions& options, Recording& recording, WriterThread& writer, LiveView view,
                           std::atomic<bool>& stop)
    : options_(options),
      recording_(recording),
      writer_(writer),
      view_(std::move(view)),
      last_added_(attach::Clock::now() + options.sampling.delay),
      next_update_(view_ ? last_added_ + 400ms : attach::Time::max()),
      thread_([this] { work(); }, stop) {}

// It wakes nobody: names are sought in rounds, as each round costs an exchange with another process.
void NamingThread::add(NameRequests requests) {
  if (requests.is_empty()) return;
  const std::lock_guard lock(mutex_);
  requests_.push_back(std::move(requests));
}

void NamingThread::add(Counter::Handover handover) {
  next_update_ = attach::Time::max();
  const attach::Time now = std::max(attach::Clock::now(), last_added_);
  {
    const std::lock_guard lock(mutex_);
    requests_.push_back(std::move(handover.requests));
    intervals_.push_back({std::move(handover.interval), now - std::exchange(last_added_, now)});
  }
  changed_.notify_one();
}

bool NamingThread::has_room() const {
  const std::lock_guard lock(mutex_);
  std::size_t entries = 0;
  for (const QueuedInterval& queued : intervals_)
    entries += queued.interval.totals.entries() + queued.interval.times.size();
  return intervals_.size() < most_intervals && entries < Totals::most_entries;
}

void NamingThread::close() {
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  changed_.notify_one();
  thread_.join();
  // It may be about to say how a write went.
  writer_.finish();
}

void NamingThread::finish(Counter::Handover last) {
  add(std::move(last.requests));
  close();
  if (thread_.is_stuck()) recording_.leave_target_alone();
  if (write_ == Write::done && options_.sampling.every) recording_.start_afresh();
  for (NameRequests& requests : std::exchange(requests_, {})) recording_.names().add(std::move(requests));
  for (QueuedInterval& queued : std::exchange(intervals_, {})) recording_.add(std::move(queued.interval));
  recording_.add(std::move(last.interval));
}

void NamingThread::show(const QueuedInterval& queued) {
  const attach::Time start = attach::Clock::now();
  recording_.names().name_all();
  output::Profile profile = build_profile(queued.interval.totals, recording_.names());
  if (const auto& sampling = queued.interval.sampling) note_sampling(*sampling, profile.statistics.emplace());
  view_(profile, queued.length);
  // Less often if it is slow, so that the view takes no more than a tenth of a core.
  next_update_ = start + std::max<attach::Duration>(900ms, 10 * (attach::Clock::now() - start));
}

// The engine may end an interval only so that the view gets its statistics.
bool NamingThread::is_to_be_saved(const Interval& interval) const {
  return interval.sampling && (!view_ || options_.sampling.every || interval.sampling->was_requested);
}

// It stays in the queue for as long as this thread may get stuck in a file.
void NamingThread::take_next_interval() {
  std::unique_lock lock(mutex_);
  QueuedInterval& queued = intervals_.front();
  lock.unlock();
  if (view_) show(queued);

  lock.lock();
  Interval taken = std::move(queued.interval);
  intervals_.pop_front();
  lock.unlock();
  const bool saves = is_to_be_saved(taken);
  recording_.add(std::move(taken));
  if (!saves) return;

  Recording::Result result = recording_.result();
  lock.lock();
  write_ = Write::under_way;
  lock.unlock();
  writer_.write(std::move(result), [this](bool is_written) {
    const std::lock_guard writer_lock(mutex_);
    write_ = is_written ? Write::done : Write::failed;
    changed_.notify_one();
  });
}

// One profile is written at a time: if that fails, its samples stay in the recording for the next.
bool NamingThread::has_urgent_work() const {
  return write_ != Write::under_way && (write_ != Write::none || !intervals_.empty() || is_closed_);
}

void NamingThread::work() {
  for (bool has_more_to_name = false;;) {
    std::unique_lock lock(mutex_);
    if (!has_more_to_name) changed_.wait_for(lock, 250ms, [&] { return has_urgent_work(); });
    const bool is_writing = write_ == Write::under_way;
    const bool has_written = !is_writing && std::exchange(write_, Write::none) == Write::done;
    const bool has_interval = !is_writing && !intervals_.empty();
    const bool is_over = !is_writing && !has_interval && is_closed_;
    std::vector<NameRequests> requests = std::exchange(requests_, {});
    lock.unlock();

    for (NameRequests& some : requests) recording_.names().add(std::move(some));
    if (has_written && options_.sampling.every) recording_.start_afresh();
    if (has_interval) take_next_interval();
    has_more_to_name = recording_.names().name_some();
    if (is_over && !has_more_to_name) return;
  }
}

}  // namespace sampler::cli
