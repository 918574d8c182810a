#pragma once

#include <map>

#include "unwind/runtimes/dotnet/managed_roles.h"
#include "unwind/runtimes/dotnet/nettrace.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::dotnet {

// An event whose stack is still addresses.
struct LoggedEvent {
  StackedEvent event;
  std::shared_ptr<const std::vector<std::uint64_t>> stack;
  std::pair<std::uint64_t, std::uint64_t> lock;  // its address and that of its object at the time, or zeros
};

// Why a stack that the runtime took is as long as it is.
WalkEnd end_of_stack(const std::vector<std::uint64_t>& stack);

// The program threw, or asked for a lock. The frames in which the runtime then reports that are left out.
void trim_to_cause(StackedEvent& event, const symbols::ModuleSet& modules, ManagedRoles& roles);

// Allocations, exceptions and waits for locks, from events in the order of their times.
class EventLog {
 public:
  static constexpr std::size_t most_exception_types = 1000;

  explicit EventLog(std::uint32_t pointer_size = 8) : pointer_size_(pointer_size) {}

  // Of a wait that began before `listening_since`, only the rest counts.
  void add(const Event& event, attach::Time listening_since);
  // Waits that are still going on count until then.
  void end_waits(attach::Time time);
  // The same for those that are long, so that each interval of a recording has its part. They go on.
  void cut_long_waits(attach::Time time);
  // Their ends may be among events that were lost.
  void forget_waits() { waits_.clear(); }

  std::vector<LoggedEvent> take() { return std::exchange(logged_, {}); }
  // What has happened since the last call.
  void add_to(RuntimeReport& report) { report.append(std::exchange(counts_, {})); }

 private:
  void add_allocation(const Event& event);
  void add_exception(const Event& event);
  void begin_wait(const Event& event);
  void end_wait(const Event& event, attach::Time listening_since);
  void log_wait(LoggedEvent wait, attach::Time end);

  std::uint32_t pointer_size_;
  bool has_random_samples_ = false;
  std::map<std::uint64_t, LoggedEvent> waits_;  // by thread
  std::vector<LoggedEvent> logged_;
  RuntimeReport counts_;
};

}  // namespace sampler::unwind::dotnet
