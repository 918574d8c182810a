#include "attach/windows/suspend/sampled_thread.h"

#include "attach/windows/suspend/system_calls.h"

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

// Two steps of a thread's CPU time.
constexpr Duration clock_doubt = 32ms;
constexpr Duration idle_after = 100ms;
constexpr Duration idle_look_interval = 10ms;

}  // namespace

SampledThread::SampledThread(std::unique_ptr<ThreadReader> reader, const SamplingOptions& options, bool is_new)
    : reader_(std::move(reader)),
      options_(options),
      cycles_(reader_->cycles()),
      cpu_time_(is_new ? Duration() : reader_->cpu_time()) {
  read_name();
}

void SampledThread::read_name() {
  ThreadLabel label = reader_->label();
  if (label_ && label_->thread_name == label.thread_name) return;
  label_ = std::make_shared<const ThreadLabel>(std::move(label));
  const bool was_wanted = std::exchange(is_wanted_, !options_.wants_thread || options_.wants_thread(*label_));
  has_stack_ = false;
  if (was_wanted) return;
  cpu_time_ = reader_->cpu_time();
  charged_until_ = Clock::now();
}

bool SampledThread::has_run(Time now) {
  const bool cycles_moved = cycles_.has_moved(reader_->cycles());
  if (cycles_.has_count() && !cycles_moved) return false;
  const Duration used = std::max(reader_->cpu_time() - cpu_time_, Duration());
  cpu_time_ += used;
  owed_ += used;
  if (cycles_moved || used > Duration()) last_run_ = now;
  return now - last_run_ < clock_doubt;
}

void SampledThread::tick(Time now, SamplingStats& stats, std::vector<RawSample>& samples) {
  if (!is_wanted_ || now < next_look_) return;
  const bool is_wall = options_.mode == Mode::wall;
  if (now < next_stop_) {
    stats.spared_stops += is_blocked_ ? 0 : 1;
    return;
  }
  const bool is_active = has_run(now);
  if (now - last_run_ > idle_after) next_look_ = now + idle_look_interval;
  // Without cycles, a short burst may go unseen.
  const bool may_have_moved =
      !has_stack_ || !is_blocked_ || (!cycles_.has_count() && now - last_stop_ > clock_doubt);
  if (!is_active && !is_wall) charged_until_ = now;
  if (!is_active && !(is_wall && may_have_moved)) {
    if (now - charged_until_ > idle_after) charge_last_stack(now, samples);
    return;
  }
  if (is_wall && is_blocked_) charge_last_stack(now - options_.period, samples);
  std::optional<RawSample> sample = take_sample(is_active, stats);
  if (!sample) return;
  const Duration gap = now - std::exchange(charged_until_, now);
  if (is_blocked_ && !is_wall) return;
  sample->weight = is_wall ? gap : weigh_in_cpu_time(gap);
  samples.push_back(std::move(*sample));
  has_stack_ = true;
}

std::optional<RawSample> SampledThread::take_sample(bool is_active, SamplingStats& stats) {
  auto capture = reader_->capture(*feedback_);
  last_stop_ = Clock::now();
  if (!capture) {
    stats.refused_stops += has_exited() ? 0 : 1;
    next_stop_ = last_stop_ + idle_after;
    return std::nullopt;
  }
  stats.stops.add(capture->held);
  // A stop that the scheduler drew out says little of the next.
  const auto rest =
      std::chrono::duration_cast<Duration>(std::min<Duration>(capture->held, 2ms) / options_.max_overhead);
  next_stop_ = std::max(next_stop_, capture->snapshot.time - options_.period) + rest;
  cycles_.note_suspension(reader_->cycles());

  const SystemCall* call = blocking_call_at(capture->snapshot.registers.pc());
  is_blocked_ = capture->was_suspended_already || (call != nullptr && (call->only_waits || !is_active));
  RawSample sample = {RawSample::Kind::new_stack, label_, feedback_, {}, 1, nullptr, std::move(capture->snapshot)};
  const WaitInfo wait = {capture->was_suspended_already ? ThreadState::stopped : ThreadState::sleeping,
                         call != nullptr ? call->name : ""};
  if (!is_blocked_) {
    wait_ = nullptr;
  } else if (is_active || !wait_ || wait_->state != wait.state || wait_->call != wait.call) {
    wait_ = std::make_shared<const WaitInfo>(wait);
  }
  sample.wait_info = wait_;
  return sample;
}

// The thread's clock is too coarse to weigh one sample. So each weighs its gap, slowly corrected by that clock.
Duration SampledThread::weigh_in_cpu_time(Duration gap) {
  const Duration weight = std::max(gap + owed_ / 32, gap / 64);
  owed_ -= weight;
  return weight;
}

void SampledThread::charge_last_stack(Time now, std::vector<RawSample>& samples) {
  if (now <= charged_until_) return;
  const Duration time = now - std::exchange(charged_until_, now);
  const auto ticks =
      static_cast<std::uint64_t>(has_stack_ && is_blocked_ ? (time + options_.period / 2) / options_.period : 0);
  samples.push_back({has_stack_ ? RawSample::Kind::same_stack : RawSample::Kind::unsampled,
                     label_,
                     feedback_,
                     time,
                     ticks,
                     nullptr,
                     {now}});
}

void SampledThread::charge_until(Time now, std::vector<RawSample>& samples) {
  if (!is_wanted_) return;
  if (options_.mode == Mode::wall) return charge_last_stack(now, samples);
  has_run(now);
  if (owed_ > clock_doubt)
    samples.push_back({RawSample::Kind::unsampled, label_, feedback_, std::exchange(owed_, {}), 0, nullptr, {now}});
}

}  // namespace sampler::attach
