#pragma once

#include <deque>
#include <functional>
#include <map>
#include <unordered_map>

#include "cli/resolve/event_queue.h"
#include "cli/resolve/thread_history.h"

namespace sampler::cli {

// What a test replaces.
struct ResolverEnvironment {
  std::function<attach::Time()> now = attach::Clock::now;
  std::span<const unwind::Detector> detectors = unwind::all_detectors();
};

// Turns an engine's batches into finished samples, and gives out all the weight that it takes in. A stack is
// unwound at once, while its code is still there. It then waits, in a queue for each process, until the runtimes
// have told of its moment. One thread owns the resolver and `modules`.
class Resolver {
 public:
  // Past either of these, samples go on with what is known.
  static constexpr std::chrono::seconds longest_wait{10};
  static constexpr std::size_t most_waiting_bytes = 64U << 20;

  static constexpr std::chrono::milliseconds poll_interval{25};

  Resolver(symbols::ModuleSet& modules, const unwind::RuntimeOptions& options, SampleSink& sink,
           ResolverEnvironment environment = {})
      : modules_(modules), options_(options), sink_(sink), environment_(std::move(environment)) {}

  // The engine does the same for its samples.
  void keep_events_of(attach::ThreadFilter wants_thread) { wants_thread_ = std::move(wants_thread); }

  void add(attach::Batch batch);
  // The sink hears of it after the samples that were added before it.
  void end_interval(attach::SamplingStats stats);

  // Lets the runtimes catch up, also those of processes that give no samples. Call it a few times a second, and
  // once in each `poll_interval` while this `is_waiting`.
  void poll();
  bool is_waiting() const { return waiting_batches_ > 0; }
  // Polls until nothing waits.
  void drain();
  // Gives out the truncated samples for which no whole stack has come. It does not touch the target.
  void flush();

  // A walk that makes no sample, to learn what a snapshot lacks.
  unwind::Walk try_unwind(const std::shared_ptr<const attach::Process>& process,
                          const std::shared_ptr<const attach::MemoryMap>& code, const attach::Snapshot& snapshot);

  // Of a process whose last batch has not been added yet. It may be used for as long as the resolver lives.
  std::shared_ptr<Unwinder> unwinder_of(const attach::Process& process) const {
    return targets_.at(&process).unwinder;
  }

  // What the runtimes have told since the last call.
  unwind::RuntimeReport take_report();

  // Drops the modules and generated methods that no later sample can be in.
  void forget_unused();

 private:
  struct WaitingBatch {
    std::vector<UnwoundSample> samples;
    attach::Time unwound;
    std::uint64_t interval = 0;
    std::size_t bytes = 0;
    bool is_last = false;
  };
  struct Target {
    Target(unwind::RuntimeContext context, std::span<const unwind::Detector> detectors, unwind::RuleCache& rules)
        : unwinder(std::make_shared<Unwinder>(std::move(context), detectors, rules)) {}

    std::shared_ptr<Unwinder> unwinder;
    std::deque<WaitingBatch> queue;
    std::unordered_map<const attach::Feedback::ForThread*, ThreadHistory> threads;
    std::size_t next_thread_sweep = 0;
    std::optional<EventQueue> events;  // if any were asked for
  };
  using Targets = std::map<const attach::Process*, Target>;

  Targets::iterator prepare(const std::shared_ptr<const attach::Process>& process,
                            const std::shared_ptr<const attach::MemoryMap>& code, attach::Time newest_snapshot);
  bool is_ready(const WaitingBatch& batch, Target& target) const;
  Targets::iterator resolve_ready(Targets::iterator entry);
  bool holds_up_interval(const Target& target) const;
  void resolve_all_ready();
  void forget_ended_threads(Target& target);

  symbols::ModuleSet& modules_;
  unwind::RuntimeOptions options_;
  attach::ThreadFilter wants_thread_;
  SampleSink& sink_;
  ResolverEnvironment environment_;
  unwind::RuleCache rules_;
  WaitNames waits_;
  Targets targets_;
  std::size_t waiting_batches_ = 0;
  std::size_t waiting_bytes_ = 0;
  std::size_t truncated_bytes_ = 0;
  std::uint64_t interval_ = 0;                         // the one whose samples are being given out
  std::deque<attach::SamplingStats> ended_intervals_;  // that one first, if it has ended
  unwind::RuntimeReport report_;                       // of the processes that have gone
  attach::Time next_poll_;
};

}  // namespace sampler::cli
