#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "attach/linux/sampling/sampling_context.h"

namespace sampler::attach {

// What a child has from its parent.
struct Heritage {
  std::shared_ptr<const LinuxProcess> relative;  // the nearest ancestor that was opened; may be null
  std::shared_ptr<const MemoryMap> code = std::make_shared<const MemoryMap>();
  std::string name;
  std::string title;
  bool needs_stops = false;
};

// A process that was born during the recording, and is known only from the records of the shared events. Most are
// gone before /proc could be read, and reading it would cost as much as their work.
class YoungProcess {
 public:
  struct Thread {
    std::string name;
    std::vector<Snapshot> snapshots;
    Duration sampled{};  // the time that those cover
    Duration charged{};
    Time last_charged;
    std::uint64_t signal_return = 0;
  };

  YoungProcess(SamplingContext& context, ProcessId id, Heritage heritage, Time born);

  void add_sample(const SampleRecord& sample);
  void add_thread(ThreadId parent, ThreadId thread, Time time);
  void rename(ThreadId thread, std::string_view name);
  void exec(std::string_view name, Time time);
  void add_code(const Region& region);
  void forget_code();
  void end_thread(ThreadId thread, Time time);
  // Hands over all that has been sampled so far.
  void flush();

  Heritage heritage_of_child(ThreadId parent) const;
  // It has lived or worked for so long that it should be looked at.
  bool is_grown(Time now) const;
  const std::map<ThreadId, Thread>& threads() const { return threads_; }
  bool has_thread(ThreadId id) const { return threads_.contains(id); }
  Time born() const { return born_; }
  Duration charged() const { return charged_; }
  Time last_seen() const { return last_seen_; }

 private:
  void charge(ThreadId id, Thread& thread, const std::optional<SharedEvents::Life>& whole_life);

  SamplingContext& context_;
  ProcessId id_;
  Heritage self_;
  Time born_;
  Time last_seen_;
  std::map<ThreadId, Thread> threads_;
  std::vector<RawSample> samples_;
  Duration sampled_{};
  Duration charged_{};
};

}  // namespace sampler::attach
