#include "attach/linux/sampling/event_feed.h"

#include <algorithm>
#include <cerrno>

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

// What one event costs the target, about. It is not measured, since the kernel does the work.
constexpr Duration event_cost = 10us;

}  // namespace

EventFeed::EventFeed(SamplingContext& context, ThreadLedger& ledger, const MemoryMap& map, ThreadId thread,
                     bool is_new)
    : context_(context),
      ledger_(ledger),
      map_(map),
      thread_(thread),
      young_until_(is_new ? context.tick.time + youth : Time()),
      patience_(1s) {}

// Only where events give what stops would. They cannot see a thread that is queued for a core, as wall mode must.
bool EventFeed::is_preferred() const {
  return context_.method == CaptureMethod::either && context_.events.sees_kernel() &&
         context_.options.mode == Mode::cpu && context_.tick.time >= not_before_ &&
         !ledger_.feedback().needed_stop_since(context_.tick.time - patience_);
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
    if (event_) patience_ *= 2;
    close();
  } else if (!event_ && context_.tick.time >= not_before_) {
    open();
  } else if (event_ && (context_.tick.time >= next_draw_ || (has_short_period_ && !was_empty_))) {
    has_short_period_ = false;
    draw_period();
    event_->set_period(period_);
  }
}

// The kernel keeps strict time, and would see work that repeats with the period at one phase only. A period that is
// a few percent off sweeps through them all.
void EventFeed::draw_period() {
  const double offset = std::uniform_real_distribution(0.02, 0.05)(context_.random);
  const auto nominal =
      std::max<std::chrono::duration<double>>(context_.options.period, event_cost / context_.options.max_overhead);
  period_ = std::chrono::duration_cast<Duration>(nominal * (period_ < nominal ? 1 + offset : 1 - offset));
  // A change makes the period start again, so it must be rare.
  next_draw_ = context_.tick.time + std::max<Duration>(250ms, 200 * period_);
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
  draw_period();
  was_empty_ = true;
  // A thread that ends within a period should still get a sample.
  has_short_period_ = young_until_ != Time() && context_.options.mode == Mode::cpu;
  if (has_short_period_) period_ = std::max(std::min<Duration>(period_ / 5, 1ms), 5 * event_cost);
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

void EventFeed::drain() {
  if (!event_) return;
  PerfEvent::Records records =
      event_->take([&](std::uint64_t sp) { return useful_end(sp, map_, ledger_.feedback()); });
  was_empty_ = records.snapshots.empty();
  // The kernel tells of a loss with the next record that fits. One in a hurry costs no more than precision.
  if (young_until_ == Time()) context_.stats.lost_records += records.lost;
  context_.stats.event_samples += records.snapshots.size();
  for (const Snapshot& snapshot : records.snapshots) {
    if (may_be_stopped_ && !may_be_whole(snapshot.stack.front(), map_, ledger_.feedback()))
      ledger_.feedback().note_need_of_stop(snapshot.time);
  }
  if (context_.options.mode == Mode::wall) {
    if (!records.snapshots.empty()) newest_ = std::move(records.snapshots.back());
    return;
  }
  ledger_.event_stacks(std::move(records.snapshots), period_,
                       may_be_stopped_ ? RawSample::Source::event_for_stop : RawSample::Source::event);
}

void EventFeed::close() {
  drain();
  release();
}

void EventFeed::release() {
  if (!event_) return;
  context_.rings.total_size -= event_->room();
  context_.rings.sizes.erase(context_.rings.sizes.find(event_->room()));
  event_.reset();
}

}  // namespace sampler::attach
