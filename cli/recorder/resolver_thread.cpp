#include "cli/recorder/resolver_thread.h"

namespace sampler::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_preparation = 250ms;
constexpr auto longest_rest = 250ms;

std::size_t bytes_of(const attach::Batch& batch) {
  std::size_t bytes = batch.samples.size() * sizeof(attach::RawSample);
  for (const attach::RawSample& sample : batch.samples) bytes += attach::copied_bytes(sample);
  return bytes;
}

}  // namespace

ResolverThread::ResolverThread(const RecordOptions& options, NamingThread& naming,
                               std::atomic<std::uint64_t>& samples, std::atomic<bool>& stop,
                               ResolverEnvironment environment)
    : options_(options),
      naming_(naming),
      samples_(samples),
      counter_(
          options, [this] { on_interval_end(); }, std::move(environment)),
      thread_([this] { work(); }, stop) {}

ResolverThread::~ResolverThread() {
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  changed_.notify_one();
}

void ResolverThread::accept(attach::Batch batch) {
  feedback.note_queued(bytes_of(batch));
  std::unique_lock lock(mutex_);
  const bool announces_target = !std::exchange(has_accepted_a_batch_, true) && batch.samples.empty();
  queue_.emplace_back(std::move(batch));
  lock.unlock();
  changed_.notify_one();
  if (!announces_target) return;
  // Before the first tick. Some runtimes can be read only if they are known before their threads are stopped.
  lock.lock();
  first_batch_done_.wait_for(lock, longest_preparation, [&] { return has_done_a_batch_; });
}

void ResolverThread::enqueue_interval_end(const attach::SamplingStats& stats, bool is_last) {
  {
    const std::lock_guard lock(mutex_);
    uncounted_intervals_.push_back(stats);
    queue_.emplace_back(std::make_unique<attach::SamplingStats>(stats));
    is_closed_ = is_last;
  }
  changed_.notify_one();
}

Counter::Handover ResolverThread::finish(const attach::SamplingStats& last) {
  enqueue_interval_end(last, true);
  thread_.join();
  counter_.resolver().flush();
  Counter::Handover handover = counter_.take_interval();
  for (const attach::SamplingStats& stats : uncounted_intervals_) handover.interval.add(stats);
  return handover;
}

void ResolverThread::on_interval_end() {
  std::unique_lock lock(mutex_);
  uncounted_intervals_.pop_front();
  const bool is_last = is_closed_ && uncounted_intervals_.empty();
  lock.unlock();
  // Without room, its samples go into the next file.
  if (is_last || !naming_.has_room()) return;
  naming_.add(counter_.take_interval());
  if (options_.sampling.every && ++intervals_ % options_.intervals_remembered() == 0)
    counter_.resolver().forget_unused();
}

void ResolverThread::run(Job job) {
  attach::Batch* batch = std::get_if<attach::Batch>(&job);
  if (batch == nullptr) return counter_.resolver().end_interval(std::move(*std::get<1>(job)));
  const std::size_t bytes = bytes_of(*batch);
  counter_.resolver().add(std::move(*batch));
  feedback.note_unwound(bytes);
  const std::lock_guard lock(mutex_);
  if (!std::exchange(has_done_a_batch_, true)) first_batch_done_.notify_one();
}

void ResolverThread::work() {
  Resolver& resolver = counter_.resolver();
  for (;;) {
    std::unique_lock lock(mutex_);
    const auto is_done = [&] { return is_closed_ && queue_.empty() && !resolver.is_waiting(); };
    changed_.wait_for(lock, resolver.is_waiting() ? Resolver::poll_interval : longest_rest,
                      [&] { return is_done() || !queue_.empty(); });
    if (is_done()) break;
    const bool is_ending = is_closed_;
    if (queue_.empty()) {
      lock.unlock();
    } else {
      Job job = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      run(std::move(job));
    }
    resolver.poll();
    samples_ = counter_.samples();
    if (!is_ending && naming_.wants_update()) {
      naming_.add(counter_.take_interval());
    } else {
      naming_.add(counter_.take_requests());
    }
  }
  resolver.drain();
}

}  // namespace sampler::cli
