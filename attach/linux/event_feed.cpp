#include "attach/linux/event_feed.h"

#include <algorithm>

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t large_room = 4U << 20;  // for the first few, so that they need few visits
constexpr std::size_t room_for_large = 8U << 20;
constexpr std::size_t usual_room = 1U << 20;  // 16 records
constexpr std::size_t small_room = 256U << 10;
constexpr std::size_t room_for_usual = 24U << 20;
constexpr std::size_t room_for_all = 48U << 20;

// What one event costs the target, about. It is not measured, since the kernel does the work.
constexpr Duration event_cost = 10us;

}  // namespace

EventFeed::EventFeed(SamplingContext& context, ThreadLedger& ledger, const MemoryMap& map, ThreadId thread,
                     bool is_new)
    : context_(context), ledger_(ledger), map_(map), thread_(thread), patience_(1s) {
  // Many new threads end sooner than an event pays for itself.
  if (is_new && context.means == Means::either) not_before_ = context.tick.time + 10ms;
}

bool EventFeed::is_wanted(bool may_be_stopped) const {
  if (!context_.events.allows_any() || !ledger_.is_wanted()) return false;
  if (!may_be_stopped) return true;
  // Only where events give what stops would. They cannot see a thread that is queued for a core, as wall mode must.
  return context_.means == Means::either && context_.events.sees_kernel() && context_.options.mode == Mode::cpu &&
         !ledger_.hints().needed_stop_since(context_.tick.time - patience_);
}

void EventFeed::reconsider(bool may_be_stopped) {
  stands_in_for_stops_ = may_be_stopped;
  // Its id may have gone to another thread, by `exec`.
  if (event_ && was_empty_ && ledger_.owed() > period_ && event_->has_ended()) release();
  if (!is_wanted(may_be_stopped)) {
    // A stack that is large now and then should settle on stops.
    if (event_) patience_ *= 2;
    close();
  } else if (!event_ && context_.tick.time >= not_before_) {
    open();
  } else if (event_ && context_.tick.time >= next_draw_) {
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

void EventFeed::open() {
  draw_period();
  if (context_.event_room < room_for_all || !stands_in_for_stops_) {
    event_ = PerfEvent::open(thread_, period_, context_.events,
                             context_.event_room < room_for_large   ? large_room
                             : context_.event_room < room_for_usual ? usual_room
                                                                    : small_room);
  }
  if (event_) {
    context_.event_room += event_->room();
    context_.rings.insert(event_->room());
  } else {
    not_before_ = context_.tick.time + 1s;
  }
}

void EventFeed::drain() {
  if (!event_) return;
  PerfEvent::Records records =
      event_->take([&](std::uint64_t sp) { return useful_end(sp, map_, ledger_.hints()); });
  was_empty_ = records.snapshots.empty();
  context_.stats.lost_records += records.lost;
  context_.stats.event_samples += records.snapshots.size();
  for (const Snapshot& snapshot : records.snapshots) {
    if (stands_in_for_stops_ && !may_be_whole(snapshot.stack.front(), map_, ledger_.hints()))
      ledger_.hints().note_need_of_stop(snapshot.time);
  }
  if (context_.options.mode == Mode::wall) {
    if (!records.snapshots.empty()) newest_ = std::move(records.snapshots.back());
    return;
  }
  ledger_.event_stacks(std::move(records.snapshots), period_,
                       stands_in_for_stops_ ? Sample::Source::event_for_stop : Sample::Source::event);
}

void EventFeed::close() {
  drain();
  release();
}

void EventFeed::release() {
  if (!event_) return;
  context_.event_room -= event_->room();
  context_.rings.erase(context_.rings.find(event_->room()));
  event_.reset();
}

}  // namespace sampler::attach
