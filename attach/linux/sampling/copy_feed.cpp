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

// The samples that show the need have no copy yet.
void CopyFeed::follow_stack(const std::vector<Snapshot>& samples) {
  const auto end_of = [&](const Snapshot& sample) {
    return likely_stack_end(sample.registers.sp(), map_, feedback_);
  };
  const auto deep = std::ranges::find_if(samples, [&](const Snapshot& sample) {
    return is_cut_short(sample) && end_of(sample) - sample.registers.sp() < deepest_copied_stack;
  });
  if (deep == samples.end()) return;
  stack_end_ = end_of(*deep);
  if (copies_stack_) return;
  copies_stack_ = process_.allow_deep_stacks();
  if (!copies_stack_) return;
  feedback_.set_event_reach(deepest_copied_stack - slack_above_root);
  context_.kernel_copier->hurry();
  update_plan(false);
  deep_since_ = Clock::now();
}

CopyFeed::Outcome CopyFeed::complete(Snapshot& sample) {
  if (sample.stack.empty()) return Outcome::ready;
  const bool has_interpreter = process_.has_interpreter();
  if (sample.time < std::max(process_.since(), resumed_) || (sample.time < deep_since_ && is_cut_short(sample))) {
    // The next whole stack stands in for one that is only too short.
    return has_interpreter ? Outcome::too_early : Outcome::ready;
  }
  const Duration tolerance = std::min<Duration>(context_.options.period / 4, std::chrono::milliseconds(1));
  const auto pieces = context_.kernel_copier->take(thread_, sample, tolerance);
  if (!pieces) return has_interpreter || is_cut_short(sample) ? Outcome::missed : Outcome::ready;
  if (has_interpreter && !process_.read(*pieces, process_.inner_id_of(thread_, files_), sample))
    return Outcome::missed;
  if (!sample.notes.empty() || sample.stack.front().bytes.size() > max_event_stack_bytes)
    ++context_.stats.bpf_samples;
  return Outcome::ready;
}

void CopyFeed::complete(std::vector<Snapshot>& samples, bool may_be_stopped) {
  follow_stack(samples);
  if (samples.empty() || (!process_.has_interpreter() && !copies_stack_)) return;
  std::optional<Time> last_miss;
  std::uint64_t failed = 0;
  std::erase_if(samples, [&](Snapshot& sample) {
    context_.stops.capture_stopped();
    const Outcome outcome = complete(sample);
    if (outcome == Outcome::too_early) return may_be_stopped;
    misses_ = std::clamp(misses_ + (outcome == Outcome::missed ? miss_weight : -1), 0, 2 * most_misses);
    if (outcome == Outcome::missed && misses_ > most_misses) {
      last_miss = sample.time;
      ++failed;
    }
    return outcome == Outcome::missed && (may_be_stopped || misses_ <= most_misses);
  });
  // All samples miss until the kernel has a thread's first roots.
  const bool lacked_roots = !plan_ || plan_->roots[0] == 0;
  update_plan(false);
  if (lacked_roots && plan_ && plan_->roots[0] != 0) {
    misses_ = 0;
  } else if (last_miss) {
    feedback_.note_need_of_stop(*last_miss);
    (may_be_stopped ? context_.stats.copies_left_to_stops : context_.stats.missing_copies) += failed;
  }
}

void CopyFeed::update_plan(bool is_paused) {
  ThreadPlan plan = {is_paused ? 1U : 0U, feedback_.root() != 0 ? feedback_.root() + slack_above_root : stack_end_,
                     copies_stack_ ? 1U : 0U};
  if (process_.has_interpreter())
    std::ranges::copy(process_.roots_of(process_.inner_id_of(thread_, files_)), std::begin(plan.roots));
  const ThreadPlan known = plan_.value_or(ThreadPlan());
  if (std::memcmp(&plan, &known, sizeof plan) != 0 && context_.kernel_copier->set_plan(thread_, plan)) plan_ = plan;
}

void CopyFeed::pause() {
  if (plan_ && plan_->is_paused != 0) return;
  if (process_.has_interpreter() || copies_stack_) update_plan(true);
}

void CopyFeed::resume() {
  if (!plan_ || plan_->is_paused == 0) return;
  update_plan(false);
  resumed_ = Clock::now();
  misses_ = 0;
}

}  // namespace sampler::attach
