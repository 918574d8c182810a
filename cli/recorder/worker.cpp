#include "cli/recorder/worker.h"

#include <optional>

#include "cli/signals.h"

namespace sampler::cli {
namespace {

constexpr std::size_t most_queued_bytes = 32U << 20;
constexpr std::size_t most_held_bytes = 64U << 20;
constexpr auto longest_preparation = std::chrono::milliseconds(250);
constexpr auto holding_interval = std::chrono::milliseconds(30);
constexpr auto report_interval = std::chrono::milliseconds(250);

std::size_t bytes_of(const attach::Batch& batch) {
  std::size_t bytes = batch.samples.size() * sizeof(attach::Sample);
  for (const attach::Sample& sample : batch.samples) bytes += attach::copied_bytes(sample);
  return bytes;
}

}  // namespace

Worker::Worker(Recording& recording, Callbacks callbacks, std::atomic<bool>& stop)
    : recording_(recording), callbacks_(std::move(callbacks)) {
  thread_ = start_background_thread([this, &stop] {
    watch_.watch_this_thread();
    try {
      work();
      while (recording_.name_some()) continue;
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      stop = true;
    }
    has_ended_.set_value();
  });
}

void Worker::accept(attach::Batch batch) {
  // Some runtimes can be read only if they are known before their threads are held.
  const bool announces_target = std::exchange(is_first_batch_, false) && batch.samples.empty();
  queued_bytes_ += bytes_of(batch);
  enqueue(std::move(batch));
  if (announces_target) static_cast<void>(first_walk_.wait_for(longest_preparation));
}

void Worker::cut(attach::SamplingStats stats) {
  enqueue(std::make_unique<attach::SamplingStats>(std::move(stats)));
}

void Worker::enqueue(Job job) {
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(job));
  }
  changed_.notify_one();
}

bool Worker::is_behind() const { return queued_bytes_ > most_queued_bytes; }

std::exception_ptr Worker::finish() {
  {
    const std::lock_guard lock(mutex_);
    finishing_ = true;
  }
  changed_.notify_one();
  while (thread_.joinable()) {
    if (end_.wait_for(attach::ThreadWatch::interval) == std::future_status::ready) {
      thread_.join();
    } else if (watch_.stuck_for() >= attach::ThreadWatch::patience) {
      watch_.abandon();
      thread_.detach();
      is_stuck_ = true;
    }
  }
  return failure_;
}

void Worker::hold(Job job) {
  attach::Batch* batch = std::get_if<attach::Batch>(&job);
  if (batch == nullptr) {
    held_.emplace_back(std::move(std::get<1>(job)));
    return;
  }
  const std::size_t bytes = bytes_of(*batch);
  held_bytes_ += std::get<WalkedBatch>(held_.emplace_back(recording_.walker().walk(std::move(*batch)))).bytes;
  queued_bytes_ -= bytes;
  if (!std::exchange(has_told_of_walk_, true)) has_walked_.set_value();
}

void Worker::count_what_is_ready() {
  for (; !held_.empty(); held_.pop_front()) {
    if (WalkedBatch* batch = std::get_if<WalkedBatch>(&held_.front())) {
      if (!batch->is_ready() && held_bytes_ < most_held_bytes) return;
      held_bytes_ -= batch->bytes;
      recording_.add(*batch);
    } else {
      recording_.add(*std::get<1>(held_.front()));
      callbacks_.save();
    }
  }
}

void Worker::work() {
  bool has_naming_to_do = false;
  for (attach::Time next_report = attach::Clock::now();;) {
    std::optional<Job> job;
    {
      std::unique_lock lock(mutex_);
      const attach::Time wake = held_.empty() ? next_report : attach::Clock::now() + holding_interval;
      if (!has_naming_to_do)
        changed_.wait_until(lock, wake, [&] { return (finishing_ && held_.empty()) || !queue_.empty(); });
      if (queue_.empty() && held_.empty() && finishing_) return;
      if (!queue_.empty()) {
        job = std::move(queue_.front());
        queue_.pop_front();
      }
    }
    const bool is_idle = !job;
    if (job) hold(std::move(*job));
    recording_.walker().tend();
    count_what_is_ready();
    // Names are sought in rounds, as each round costs an exchange with another process.
    if (is_idle) has_naming_to_do = recording_.name_some();
    if (const attach::Time now = attach::Clock::now(); now >= next_report) {
      has_naming_to_do = true;
      callbacks_.report();
      next_report = now + report_interval;
    }
  }
}

}  // namespace sampler::cli
