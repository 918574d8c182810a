#include "cli/recorder/worker.h"

#include <optional>

#include "cli/signals.h"

namespace sampler::cli {
namespace {

constexpr std::size_t most_queued_bytes = 32U << 20;
constexpr auto report_interval = std::chrono::milliseconds(250);

std::size_t bytes_of(const attach::Batch& batch) {
  std::size_t bytes = batch.samples.size() * sizeof(attach::Sample);
  for (const attach::Sample& sample : batch.samples) {
    for (const attach::StackPiece& piece : sample.snapshot.stack) bytes += piece.bytes.size();
  }
  return bytes;
}

}  // namespace

Worker::Worker(Recording& recording, Callbacks callbacks, std::atomic<bool>& stop)
    : recording_(recording), callbacks_(std::move(callbacks)) {
  thread_ = start_background_thread([this, &stop] {
    try {
      work();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      stop = true;
    }
  });
}

void Worker::accept(attach::Batch batch) {
  queued_bytes_ += bytes_of(batch);
  enqueue(std::move(batch));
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
  if (thread_.joinable()) thread_.join();
  return failure_;
}

void Worker::work() {
  bool has_naming_to_do = false;
  for (attach::Time next_report = attach::Clock::now();;) {
    std::optional<Job> job;
    {
      std::unique_lock lock(mutex_);
      if (!has_naming_to_do) changed_.wait_until(lock, next_report, [&] { return finishing_ || !queue_.empty(); });
      if (queue_.empty() && finishing_) return;
      if (!queue_.empty()) {
        job = std::move(queue_.front());
        queue_.pop_front();
      }
    }
    if (const attach::Batch* batch = job ? std::get_if<attach::Batch>(&*job) : nullptr) {
      recording_.add(*batch);
      queued_bytes_ -= bytes_of(*batch);
    } else if (job) {
      recording_.add(*std::get<std::unique_ptr<attach::SamplingStats>>(*job));
      callbacks_.save();
    }
    // Names are sought in rounds, as each round costs an exchange with another process.
    if (!job) has_naming_to_do = recording_.name_some();
    if (const attach::Time now = attach::Clock::now(); now >= next_report) {
      has_naming_to_do = true;
      callbacks_.report();
      next_report = now + report_interval;
    }
  }
}

}  // namespace sampler::cli
