#include "attach/linux/sampling/event_feed.h"

#include <algorithm>
#include <cerrno>

#include "attach/linux/sampling/thinning.h"

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t large_ring = 4U << 20;  // for the first few, so that they need few visits
constexpr std::size_t budget_for_large = 8U << 20;
constexpr std::size_t usual_ring = 1U << 20;  // 16 records
constexpr std::size_t small_ring = 256U << 10;
constexpr std::size_t budget_for_usual = 24U << 20;
constexpr std::size_t budget_for_small = 48U << 20;
constexpr std::size_t smallest_ring = 128U << 10;  // only for threads that may not be stopped
constexpr std::size_t budget_for_all = 64U << 20;

// Many new threads end before a larger ring would pay for itself.
constexpr Duration youth = 30ms;

}  // namespace

EventFeed::EventFeed(SamplingContext& context, ThreadLedger& ledger, CopyFeed& copies, const MemoryMap& map,
                     ThreadId thread, bool is_new)
    : context_(context),
      ledger_(ledger),
      copies_(copies),
      map_(map),
      thread_(thread),
      last_gap_(context.tick.time),
      may_be_stopped_(context.method != CaptureMethod::events),
      young_until_(is_new ? context.tick.time + youth : Time()),
      patience_(1s) {}

// Only where events give what stops would. Those for user code alone are still the only way to see a brief thread.
bool EventFeed::is_preferred() const {
  const bool sees_enough =
      context_.events.sees_kernel() || (context_.shared_events != nullptr && !ledger_.kernel_time().is_large());
  return context_.method == CaptureMethod::either && context_.prefers_events() && sees_enough &&
         context_.tick.time >= not_before_ &&
         !ledger_.feedback().needed_stop_since(std::max(context_.tick.time - patience_, copies_.since()));
}

bool EventFeed::is_wanted(bool may_be_stopped) const {
  return context_.events.allows_any() && ledger_.is_wanted() && (!may_be_stopped || is_preferred());
}

void EventFeed::reconsider(bool may_be_stopped) {
  may_be_stopped_ = may_be_stopped;
  // Its id may have gone to another thread, by `exec`.
  if (event_ && was_empty_ && ledger_.owed() > period_ && event_->has_ended()) release();
  if (event_ && young_until_ != Time() && context_.tick.time >= young_until_) close();
  if (context_.tick.time >= young_until_) young_until_ = {};
  if (!is_wanted(may_be_stopped)) {
    // A stack that is large now and then should stay with stops.
    if (is_open()) patience_ *= 2;
    close();
  } else if (!is_open() && context_.tick.time >= not_before_) {
    if (!cover()) open();
  } else if (event_ && samples_of_period_ >= (has_short_period_ ? 1 : EventPeriods::samples_per_draw)) {
    lost_ = EventPeriods::lost_by_change(period_);
    draw_period(!std::exchange(has_short_period_, false));
    event_->set_period(period_);
  }
  if (event_ && context_.kernel_copier) event_->run_program(context_.kernel_copier->program());
  if (is_open()) copies_.resume();
}

void EventFeed::draw_period(bool widely) {
  const EventPeriods periods = context_.event_periods();
  period_ = widely ? periods.draw_widely(period_, context_.random)
                   : EventPeriods::draw(periods.usual, period_, context_.random);
  samples_of_period_ = 0;
}

// 0 if the budget is spent.
std::size_t EventFeed::choose_ring_size() const {
  const std::size_t used = context_.rings.total_size;
  if (used >= budget_for_small)
    return !may_be_stopped_ && used + smallest_ring <= budget_for_all ? smallest_ring : 0;
  const bool is_young = young_until_ != Time();
  if (used >= budget_for_usual || (is_young && context_.options.period >= 1ms)) return small_ring;
  return used < budget_for_large && !is_young ? large_ring : usual_ring;
}

void EventFeed::open() {
  draw_period(false);
  was_empty_ = true;
  // A thread that ends within a period should still get a sample.
  has_short_period_ = young_until_ != Time() && context_.options.mode == Mode::cpu;
  if (has_short_period_) period_ = std::max(std::min<Duration>(period_ / 5, 1ms), Duration(50us));
  errno = 0;
  if (const std::size_t room = choose_ring_size(); room > 0)
    event_ = PerfEvent::open(thread_, period_, context_.events, room);
  // A thread that has just exited gets none either.
  if (!event_ && !may_be_stopped_ && errno != ESRCH) {
    context_.stats.rings_were_full = true;
    context_.rings.scarce_until = context_.tick.time + 2s;
  }
  if (event_) {
    context_.rings.total_size += event_->room();
    context_.rings.sizes.insert(event_->room());
  } else {
    not_before_ = context_.tick.time + 1s;
  }
}

std::uint64_t EventFeed::useful_end_of(std::uint64_t sp) const { return useful_end(sp, map_, ledger_.feedback()); }

bool EventFeed::cover() {
  SharedEvents* shared = context_.shared_events;
  if (shared == nullptr || !ledger_.is_wanted() || !(shared->covers(thread_) || shared->cover(thread_)))
    return false;
  if (event_) close();
  uses_shared_ = is_wanted(may_be_stopped_);
  return true;
}

void EventFeed::add(const SampleRecord& sample) {
  if (!uses_shared_) return copies_.pause();
  records_time_ += sample.period;
  if (auto snapshot = sample.snapshot([&](std::uint64_t sp) { return useful_end_of(sp); }, signal_return_))
    records_.push_back(std::move(*snapshot));
}

void EventFeed::drop_records() {
  records_.clear();
  records_time_ = {};
}

RawSample::Kind EventFeed::kind_of_gap() const {
  const bool has_lost = std::max(last_loss_, uses_shared_ ? context_.last_loss : Time()) >= last_gap_;
  return context_.events.sees_kernel() || has_lost ? RawSample::Kind::unsampled : RawSample::Kind::kernel_only;
}

void EventFeed::drain() {
  if (!is_open()) return;
  std::vector<Snapshot> snapshots = std::exchange(records_, {});
  Duration period = period_;
  if (event_) {
    PerfEvent::Records records = event_->take([&](std::uint64_t sp) { return useful_end_of(sp); });
    // The kernel tells of a loss with the next record that fits. One in a hurry costs no more than precision.
    if (young_until_ == Time()) context_.stats.lost_records += records.lost;
    if (records.lost > 0) last_loss_ = context_.tick.time;
    snapshots = std::move(records.snapshots);
    samples_of_period_ += snapshots.size();
    const Duration covered = period_ * std::ssize(snapshots);
    copies_.complete(snapshots, may_be_stopped_);
    if (!snapshots.empty()) period = (covered + std::exchange(lost_, {})) / std::ssize(snapshots);
  } else {
    const Duration covered = std::exchange(records_time_, {});
    thin_out(snapshots, covered, context_.event_periods().usual, context_.random);
    const bool had_any = !snapshots.empty();
    copies_.complete(snapshots, may_be_stopped_);
    if (had_any && snapshots.empty()) ledger_.lost_events(covered);
    period = snapshots.empty() ? context_.event_periods().usual : covered / std::ssize(snapshots);
  }
  was_empty_ = snapshots.empty();
  has_samples_since_gap_ |= !was_empty_;
  context_.stats.event_samples += snapshots.size();
  for (const Snapshot& snapshot : snapshots) {
    if (may_be_stopped_ && !snapshot.stack.empty() &&
        !may_be_whole(snapshot.stack.front(), map_, ledger_.feedback()))
      ledger_.feedback().note_need_of_stop(snapshot.time);
  }
  if (context_.options.mode == Mode::wall) {
    if (!snapshots.empty()) newest_ = std::move(snapshots.back());
    return;
  }
  const RawSample::Source source = may_be_stopped_ ? RawSample::Source::event_for_stop : RawSample::Source::event;
  if (!ledger_.event_stacks(std::move(snapshots), period, source, kind_of_gap())) return;
  context_.stats.kernel_time_unseen |= kind_of_gap() == RawSample::Kind::kernel_only;
  // It was born while its parent's events were being opened, and has not got them all.
  const bool is_unexplained =
      context_.last_loss < last_gap_ && (context_.events.sees_kernel() || !has_samples_since_gap_);
  if (uses_shared_ && is_unexplained) context_.shared_events->cover_again(thread_);
  last_gap_ = context_.tick.time;
  has_samples_since_gap_ = false;
}

void EventFeed::close() {
  drain();
  release();
  uses_shared_ = false;
}

void EventFeed::rest() {
  if (event_) close();
}

void EventFeed::finish() {
  drain();
  // Less than that may never have met the event's timer.
  const bool is_notable = ledger_.owed() > 2 * context_.event_periods().usual;
  if (is_open() && context_.options.mode == Mode::cpu && is_notable &&
      kind_of_gap() == RawSample::Kind::kernel_only) {
    ledger_.write_off(RawSample::Kind::kernel_only);
    context_.stats.kernel_time_unseen = true;
  }
  // One that was left to stops for its time in the kernel, and that they have missed, is no worse off for it.
  if (!is_open() && context_.shared_events != nullptr && !context_.events.sees_kernel())
    context_.stats.kernel_time_unseen |= ledger_.write_off_kernel_part();
  release();
  uses_shared_ = false;
}

void EventFeed::release() {
  if (!event_) return;
  context_.rings.total_size -= event_->room();
  context_.rings.sizes.erase(context_.rings.sizes.find(event_->room()));
  event_.reset();
}

}  // namespace sampler::attach
