#include "attach/etw/etw_engine.h"

#include <fmt/core.h>

#include <thread>

#include "attach/etw/decoder.h"
#include "attach/etw/session.h"

namespace sampler::attach::etw {
namespace {

using namespace std::chrono_literals;

constexpr auto look_interval = 20ms;
// These count back from the newest event that has come, since how late that is depends on the machine. Each
// processor's buffer is sent once a second, and a stack may be half a second behind its sample.
constexpr Duration events_have_come = 1500ms;
constexpr Duration stacks_have_come = 2200ms;
// An idle machine may send nothing.
constexpr Duration longest_delay = 10s;

// Windows counts in units of 100 ns, and takes no others.
Duration interval_for(Duration period) { return std::clamp<Duration>(period / 100 * 100, 122'100ns, 1s); }

class Run {
 public:
  Run(TraceCalls& calls, const Process& target, const SamplingOptions& options, BatchSink& sink)
      : calls_(calls),
        target_(target),
        options_(options),
        sink_(sink),
        session_(calls, interval_for(options.period), {target.id(), options.children}),
        decoder_({calls.frequency(),
                  interval_for(options.period),
                  {target.id(), options.children},
                  options.wants_thread},
                 sink) {}

  // Throws Error only if no event came at all.
  SamplingStats sample(const Requests& requests) {
    std::optional<Ending> ending;
    Duration interval_end = options_.every.value_or(Duration::max());
    calls_.let_start(target_);
    while (!(ending = reason_to_end(requests))) {
      std::this_thread::sleep_for(look_interval);
      if (sink_.feedback.is_behind()) continue;
      receive();
      const Duration delivered = std::max(since_start(newest_), elapsed() - longest_delay);
      decode(stamp_at(delivered - events_have_come));
      const Duration known = std::clamp(delivered - stacks_have_come, cut_at_, interval_end);
      decoder_.release(stamp_at(known), stats_);
      stats_.was_requested = requests.save.exchange(false);
      if (known < interval_end && !stats_.was_requested) continue;
      if (known == interval_end) interval_end += *options_.every;
      sink_.end_interval(take_stats(Ending::interval, known));
    }
    const Duration end = std::min(elapsed(), options_.duration.value_or(Duration::max()));
    stats_.lost_records += session_.take_lost();
    const bool ended_early = session_.has_ended();
    std::optional<Error> failure = session_.end();
    if (ended_early && !failure) failure.emplace("another program stopped its session", "record again");
    if (ended_early && !session_.has_delivered()) throw Error(*failure);
    receive();
    decode(INT64_MAX);
    for (; interval_end < end; interval_end += *options_.every) {
      decoder_.release(stamp_at(interval_end), stats_);
      sink_.end_interval(take_stats(Ending::interval, interval_end));
    }
    decoder_.release(stamp_at(end), stats_);
    decoder_.finish();
    if (failure) {
      stats_.engine_problem.emplace(fmt::format("ETW did not end well: {}", failure->what()), failure->remedy());
    } else if (const std::uint64_t lost = session_.lost_buffers(); lost > 0) {
      stats_.engine_problem.emplace(fmt::format("Windows lost {} buffer{} of events", lost, lost == 1 ? "" : "s"),
                                    "a slower --rate would lose fewer");
    }
    return take_stats(*ending, end);
  }

 private:
  Duration since_start(Stamp stamp) const { return time_of(stamp, frequency_) - time_of(first_stamp_, frequency_); }
  Duration elapsed() const { return since_start(calls_.now()); }

  Stamp stamp_at(Duration time) const {
    return first_stamp_ +
           static_cast<Stamp>(std::chrono::duration<double>(time).count() * static_cast<double>(frequency_));
  }

  std::optional<Ending> reason_to_end(const Requests& requests) const {
    if (requests.stop || session_.has_ended()) return Ending::asked;
    if (options_.duration && elapsed() >= *options_.duration) return Ending::duration;
    return target_.is_alive() ? std::nullopt : std::optional(Ending::target_exited);
  }

  void receive() {
    std::vector<Event> events = session_.take_events();
    if (events.empty()) return;
    std::ranges::move(events, std::back_inserter(waiting_));
    sort_by_time(waiting_);
    newest_ = std::max(newest_, waiting_.back().stamp);
  }

  void decode(Stamp until) {
    auto next = waiting_.begin();
    for (; next != waiting_.end() && next->stamp <= until; ++next) decoder_.add(std::move(*next));
    waiting_.erase(waiting_.begin(), next);
  }

  SamplingStats take_stats(Ending ending, Duration until) {
    SamplingStats taken = std::exchange(stats_, {});
    taken.ending = ending;
    taken.engine = "etw";
    taken.end = start_ + until;
    taken.clock_lead = time_of(first_stamp_, frequency_) - start_;
    taken.duration = until - std::exchange(cut_at_, until);
    taken.lost_records += session_.take_lost();
    taken.processes = processes_;
    processes_ += taken.new_processes;
    return taken;
  }

  TraceCalls& calls_;
  const Process& target_;
  const SamplingOptions& options_;
  BatchSink& sink_;
  Session session_;
  Decoder decoder_;
  std::int64_t frequency_ = calls_.frequency();
  Stamp first_stamp_ = calls_.now();
  Stamp newest_ = first_stamp_;
  Time start_ = Clock::now();
  Duration cut_at_{};
  std::uint64_t processes_ = 0;
  std::vector<Event> waiting_;
  SamplingStats stats_;
};

}  // namespace

SamplingStats EtwEngine::run(const Processes& targets, const SamplingOptions& options, BatchSink& sink,
                             const Requests& requests) {
  if (targets.empty() || (options.mode == Mode::wall && name_ == "auto"))
    return stand_in_->run(targets, options, sink, requests);
  const std::shared_ptr<Process>& target = targets.front();
  if (options.delay > Duration()) calls_->let_start(*target);
  for (const Time start = Clock::now() + options.delay;
       Clock::now() < start && !requests.stop && target->is_alive();)
    std::this_thread::sleep_for(look_interval);
  std::optional<Error> refusal;
  try {
    if (options.mode == Mode::wall) throw Error("it samples only threads that run", "leave out --engine or --mode");
    return Run(*calls_, *target, options, sink).sample(requests);
  } catch (const Error& error) {
    refusal.emplace(fmt::format("threads were suspended, as ETW could not start: {}", error.what()),
                    error.remedy());
  }
  SamplingOptions rest = options;
  rest.delay = {};
  SamplingStats stats = stand_in_->run(targets, rest, sink, requests);
  if (const auto& own = stats.engine_problem)
    refusal =
        Error(fmt::format("{}; {}. Also, {}", refusal->what(), refusal->remedy(), own->what()), own->remedy());
  stats.engine_problem = refusal;
  return stats;
}

}  // namespace sampler::attach::etw
