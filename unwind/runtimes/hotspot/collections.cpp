#include "unwind/runtimes/hotspot/collections.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {
namespace {

enum Generation : std::uint8_t { young, concurrent, full };

constexpr std::size_t most_pauses = 100'000;

void add_in_order(std::deque<Pause>& pauses, const Pause& pause) {
  pauses.insert(std::ranges::upper_bound(pauses, pause.end, {}, &Pause::end), pause);
  if (pauses.size() > most_pauses) pauses.pop_front();
}

}  // namespace

// The VM notes when it started only once it has.
void Collections::find_counters() {
  counters_.catch_up();
  const bool is_z = layout_.flags.contains("UseZGC");
  const bool is_shenandoah = layout_.flags.contains("UseShenandoahGC");
  ticks_per_second_ = word_at(process_, counters_.address_of("sun.os.hrt.frequency"));
  const std::chrono::milliseconds started(
      value_at<std::uint64_t>(process_, counters_.address_of("sun.rt.createVmBeginTime")) %
      (std::uint64_t{1} << 42));
  if (ticks_per_second_ == 0 || started.count() == 0) return;
  vm_start_ = attach::Clock::now() - (std::chrono::system_clock::now().time_since_epoch() - started);
  // Shenandoah's have its concurrent phases too.
  const auto add = [&](int number, int generation, unsigned pauses_in_each) {
    const auto own = [&](const char* name) { return counters_.of_collector(number, name); };
    if (own("lastExitTime") == 0 || is_shenandoah) return;
    collectors_.push_back(
        {generation, pauses_in_each, {own("invocations"), own("time"), own("lastEntryTime"), own("lastExitTime")}});
  };
  const bool has_cycles_as_full = layout_.version == 8 && layout_.flags.contains("UseConcMarkSweepGC");
  add(0, young, is_z ? 3 : 1);
  add(1, has_cycles_as_full ? concurrent : full, has_cycles_as_full ? 2 : 1);
  add(2, concurrent, is_z ? 0 : 2);
  if (!is_z && !is_shenandoah) return;
  // The heap's count of its full collections follows that of all. Shenandoah keeps neither.
  cycle_counter_ =
      is_shenandoah ? layout_.next_collection_id : layout_.collections + (collectors_.size() > 1 ? 4 : 0);
  if (collectors_.empty()) safepoint_timer_ = counters_.address_of("sun.rt.safepointTime");
}

attach::Duration Collections::duration_of(std::uint64_t ticks) const {
  constexpr double longest = 1e9;
  const double seconds = static_cast<double>(ticks) / static_cast<double>(ticks_per_second_);
  return std::chrono::duration_cast<attach::Duration>(std::chrono::duration<double>(std::min(seconds, longest)));
}

// The VM's start is known from the system's clock, which may have been set since. What is new happened between the
// last poll and now.
attach::Time Collections::time_of(std::uint64_t ticks, attach::Time now) {
  vm_start_ = std::clamp(vm_start_, polled_ - duration_of(ticks), now - duration_of(ticks));
  return vm_start_ + duration_of(ticks);
}

// None if it cannot be read, or a pause begins or ends meanwhile.
std::optional<Collections::Reading> Collections::read(const Collector& collector) const {
  std::array<Reading, 2> both;
  for (Reading& reading : both)
    process_.read_each(collector.addresses, {reinterpret_cast<std::uint8_t*>(&reading), sizeof reading});
  const bool goes_on =
      !collector.last || (both[0].ended() >= collector.last->ended() && both[0].time >= collector.last->time);
  return both[0] == both[1] && goes_on ? std::optional(both[0]) : std::nullopt;
}

void Collections::follow(Collector& collector) {
  const std::optional<Reading> reading = read(collector);
  if (!reading) return;
  const attach::Time now = attach::Clock::now();
  const Reading before = std::exchange(collector.last, reading).value_or(*reading);
  if (reading->is_paused())
    open_ = {std::clamp(vm_start_ + duration_of(reading->last_start), attach::Time(), now), attach::Time::max(),
             collector.generation};
  const std::uint64_t pauses = reading->ended() - before.ended();
  attach::Duration unseen = std::min(duration_of(reading->time - before.time), now.time_since_epoch());
  counts_.paused += unseen;
  if (pauses == 0 || reading->last_end == before.last_end) return;
  if (const unsigned each = collector.pauses_in_each)
    counts_.collections.at(collector.generation) += reading->ended() / each - before.ended() / each;
  const attach::Time end = time_of(reading->last_end, now);
  // The start of the last that has ended is lost once the next begins.
  const bool has_last = !reading->is_paused() || pauses == 1;
  if (has_last) {
    const attach::Duration last = pauses == 1 ? unseen : duration_of(reading->last_end - reading->last_start);
    add_in_order(pauses_, {end - last, end, collector.generation});
    counts_.longest_pause = std::max(counts_.longest_pause, last);
    unseen -= last;
  }
  if (pauses == 1) return;
  counts_.longest_pause = std::max(
      counts_.longest_pause,
      unseen / static_cast<std::int64_t>(std::min<std::uint64_t>(pauses - (has_last ? 1 : 0), most_pauses)));
  add_in_order(with_unseen_, {before.is_paused() ? vm_start_ + duration_of(before.last_start) : polled_, end,
                              collector.generation});
}

void Collections::follow_cycles() {
  const auto cycles = process_.read_value<std::uint32_t>(cycle_counter_);
  if (!cycles) return;
  const std::pair now = {*cycles, word_at(process_, safepoint_timer_)};
  const auto before = std::exchange(last_cycles_, now).value_or(now);
  counts_.collections[concurrent] += now.first - before.first;
  if (now.second > before.second)
    counts_.paused += std::min(duration_of(now.second - before.second), polled_.time_since_epoch());
}

void Collections::poll() {
  const attach::Time start = attach::Clock::now();
  if (!are_known()) find_counters();
  open_.reset();
  for (Collector& collector : collectors_) follow(collector);
  if (cycle_counter_ != 0) follow_cycles();
  polled_ = start;
}

std::vector<Pause> Collections::pauses_between(attach::Time start, attach::Time end) const {
  std::vector<Pause> found;
  for (auto next = std::ranges::lower_bound(pauses_, start, {}, &Pause::end);
       next != pauses_.end() && next->start <= end; ++next)
    found.push_back(*next);
  if (open_ && open_->start <= end) found.push_back(*open_);
  return found;
}

std::optional<int> Collections::generation_at(attach::Time time, bool is_in_a_pause) const {
  if (const std::vector<Pause> pauses = pauses_between(time, time); !pauses.empty())
    return pauses.back().generation;
  const auto next = std::ranges::lower_bound(with_unseen_, time, {}, &Pause::end);
  return is_in_a_pause && next != with_unseen_.end() && next->start <= time ? std::optional(next->generation)
                                                                            : std::nullopt;
}

void Collections::add_to(RuntimeReport& report) {
  counts_.knows_collections = are_known();
  report.append(std::exchange(counts_, {}));
}

}  // namespace sampler::unwind::hotspot
