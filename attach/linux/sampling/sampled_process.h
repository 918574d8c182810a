#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <unordered_map>

#include "attach/linux/sampling/pacer.h"
#include "attach/linux/sampling/sampled_thread.h"
#include "attach/linux/sampling/young_process.h"

namespace sampler::attach {

// Follows the threads of one process and chooses which to look at, so that cost follows the threads that run and
// not those that exist. Active threads are looked at each tick; idle ones in turns; dormant ones only when the
// process's CPU clock shows time that the others do not explain.
class SampledProcess {
 public:
  SampledProcess(SamplingContext& context, const std::shared_ptr<LinuxProcess>& process, bool is_new);
  SampledProcess(const SampledProcess&) = delete;
  SampledProcess& operator=(const SampledProcess&) = delete;
  ~SampledProcess() { --context_.processes; }

  // Takes over where that has left off. It must have been flushed.
  void succeed(const YoungProcess& young);
  // Has the shared events sample more of its threads, until `deadline`.
  void cover_threads(Time deadline);

  // What the shared events tell of it.
  void add_sample(const SampleRecord& sample);
  void add_thread(ThreadId parent, ThreadId id, Time time);
  void rename(ThreadId id, std::string_view name);
  void exec(std::string_view name, Time time);
  void add_code(const Region& region);
  void end_thread(ThreadId id, Time time);
  Heritage heritage_of_child(ThreadId parent) const;

  LinuxProcess& process() const { return *shared_.process; }
  void tick();
  void flush_if_due(Time now) { shared_.batcher.flush_if_due(now); }
  bool has_threads() const { return !threads_.empty(); }
  bool has_thread(ThreadId id) const { return threads_.contains(id) && !threads_.at(id)->is_gone(); }
  // Hands over all that has been sampled so far.
  void end_interval();
  void close(Time time);
  void finish() { shared_.batcher.finish(); }

  // For an `ExitedChildrenCpu`: the time that it brings to its parent and that is explained;
  // and the time that its children have brought to it.
  Duration explained_cpu() const { return cpu_at_start_ + shared_.cpu_seen + children_cpu_at_start_; }
  Duration collected_cpu() const { return children_cpu_ - children_cpu_at_start_; }
  void add_unseen(const std::string& process_name, const std::string& thread_name, Duration cpu,
                  RawSample::Kind kind = RawSample::Kind::unsampled);

 private:
  using Queue = std::deque<SampledThread*>;

  SampledThread* find_thread(ThreadId id) const;
  SampledThread* start_thread(ThreadId id, bool is_new);
  void activate(SampledThread* thread);
  void list_threads(bool are_new);
  bool is_quiet(Time now);
  void identify(Time now);
  void follow_runtimes_names();
  bool has_room();
  void look_at(Queue& queue, std::size_t most);
  void remove_gone();
  void search_dormant(std::optional<Duration> cpu_clock);
  void update_waits();
  bool counts_children() const;
  void read_children_cpu();
  void add_exited_threads(Duration cpu);
  Duration unexplained(Duration cpu_clock) const { return cpu_clock - cpu_at_start_ - shared_.cpu_seen; }

  SamplingContext& context_;
  ProcessContext shared_;
  std::unordered_map<ThreadId, std::unique_ptr<SampledThread>> threads_;
  Queue active_;
  Queue idle_;
  Queue dormant_;
  std::vector<ThreadId> uncovered_;  // not yet offered to the shared events
  bool is_all_covered_ = context_.shared_events != nullptr;
  bool some_gone_ = false;
  bool main_exited_ = false;
  bool list_is_doubtful_ = false;
  unsigned names_version_ = 0;
  Pacer listing_;

  Duration cpu_at_start_{};
  Duration cpu_of_vanished_{};  // used by threads that were gone before their counters were read
  Duration children_cpu_at_start_{};
  Duration children_cpu_{};
  Duration sought_{};
  std::size_t left_to_search_ = 0;
  Time found_ = context_.tick.time;
  Time last_stir_ = found_;
  Time next_visit_;
  std::optional<Duration> quiet_clock_;
  Time next_clock_reading_;
  Time next_wait_update_;
  Time next_charging_;
  Time interval_start_ = context_.tick.time;
};

}  // namespace sampler::attach
