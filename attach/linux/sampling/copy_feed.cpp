#include "attach/linux/sampling/copy_feed.h"

#include <algorithm>
#include <cstring>

namespace sampler::attach {
namespace {

// Leaving samples out skews the shares. So a thread's copies may fail for one sample in 50, or three in a row.
constexpr int miss_weight = 50;
constexpr int most_misses = 3 * miss_weight;

}  // namespace

CopyFeed::~CopyFeed() {
  if (plan_) context_.kernel_copier->forget_thread(thread_);
}

bool CopyFeed::is_cut_short(const Snapshot& sample) const {
  return !sample.stack.empty() && !may_be_whole(sample.stack.front(), map_, feedback_);
}

// True if the kernel is to copy deep stacks from now on.
bool CopyFeed::follow_stack(const std::vector<Snapshot>& samples) {
  for (const Snapshot& sample : samples) {
    if (!is_cut_short(sample)) continue;
    const std::uint64_t end = likely_stack_end(sample.registers.sp(), map_, feedback_);
    if (end - sample.registers.sp() >= deepest_copied_stack) continue;
    stack_end_ = end;
    return !copies_stack() && process_.allow_deep_stacks();
  }
  return false;
}

bool CopyFeed::complete(Snapshot& sample) {
  const Duration tolerance = std::min<Duration>(context_.options.period / 4, std::chrono::milliseconds(1));
  const auto pieces = context_.kernel_copier->take(thread_, sample, tolerance);
  if (!pieces) return !process_.has_interpreter() && !is_cut_short(sample);
  if (process_.has_interpreter() && !process_.read(*pieces, process_.inner_id_of(thread_, files_), sample))
    return false;
  if (!sample.notes.empty() || sample.stack.front().bytes.size() > max_event_stack_bytes)
    ++context_.stats.bpf_samples;
  return true;
}

void CopyFeed::complete(std::vector<Snapshot>& samples, bool may_be_stopped) {
  if (samples.empty()) return;
  const bool has_become_deep = follow_stack(samples);
  if (!process_.has_interpreter() && !copies_stack() && !has_become_deep) return;
  const ThreadPlan before = plan_.value_or(ThreadPlan());
  std::optional<Time> last_miss;
  const auto is_lost = [&](Snapshot& sample) {
    context_.stops.capture_stopped();
    if (sample.stack.empty()) return false;
    // The next whole stack stands in for one that is only too short.
    if (!process_.has_interpreter() && (!copies_stack() || sample.time < std::max(deep_since_, resumed_)))
      return false;
    if (sample.time < std::max(process_.since(), resumed_)) return may_be_stopped;
    if (sample.time < deep_since_ && is_cut_short(sample)) return may_be_stopped;
    if (complete(sample)) {
      misses_ = std::max(misses_ - 1, 0);
      return false;
    }
    misses_ = std::min(misses_ + miss_weight, 2 * most_misses);
    if (misses_ > most_misses) last_miss = sample.time;
    return may_be_stopped || misses_ <= most_misses;
  };
  std::erase_if(samples, is_lost);
  if (has_become_deep) {
    deep_since_ = Time::max();
    context_.kernel_copier->hurry();
  }
  update_plan(false);
  if (has_become_deep) deep_since_ = Clock::now();
  // What these samples have taught reaches the kernel only now, so many may have missed for one reason.
  if (has_become_deep || (plan_ && !std::ranges::equal(plan_->roots, before.roots))) {
    misses_ = std::min(misses_, most_misses / 2);
  } else if (last_miss) {
    feedback_.note_need_of_stop(*last_miss);
  }
}

void CopyFeed::update_plan(bool is_paused) {
  ThreadPlan plan = {is_paused ? 1U : 0U, feedback_.root() != 0 ? feedback_.root() + slack_above_root : stack_end_,
                     copies_stack() ? 1U : 0U};
  if (process_.has_interpreter())
    std::ranges::copy(process_.roots_of(process_.inner_id_of(thread_, files_)), std::begin(plan.roots));
  const ThreadPlan known = plan_.value_or(ThreadPlan());
  if (std::memcmp(&plan, &known, sizeof plan) != 0 && context_.kernel_copier->set_plan(thread_, plan)) plan_ = plan;
}

void CopyFeed::pause() {
  if (process_.has_interpreter() || copies_stack()) update_plan(true);
}

void CopyFeed::resume() {
  if (!plan_ || plan_->is_paused == 0) return;
  update_plan(false);
  resumed_ = Clock::now();
  misses_ = 0;
}

}  // namespace sampler::attach
