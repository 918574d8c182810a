#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "attach/sampling_stats.h"
#include "unwind/frame.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::cli {

struct Stack {
  enum class Kind : std::uint8_t {
    unwound,
    unsampled,    // the thread ran, but no tick caught it
    not_stopped,  // it ran, but a stop would harm it
  };

  Kind kind = Kind::unwound;
  unwind::WalkEnd end = unwind::WalkEnd::root;
  unwind::Frames frames;                      // leaf first
  std::vector<std::string> kernel_functions;  // in which it waits or runs, leaf first
};

// What a thread was doing.
struct SampleLabels {
  attach::ThreadState state = attach::ThreadState::running;
  std::string_view call;  // in which it waits; static text
  std::string waits_on;
  unwind::RuntimeState runtime;
  bool in_kernel = false;  // of a running thread
  // A runtime's event has only these.
  std::optional<unwind::EventKind> event;
  std::string type;
  std::string holder;

  bool is_blocked() const { return state > attach::ThreadState::queued; }
  auto operator<=>(const SampleLabels&) const = default;
};

// All that is added up.
struct Values {
  std::uint64_t samples = 0;
  attach::Duration time{};
  std::uint64_t events = 0;
  std::uint64_t amount = 0;  // of those, in their own unit

  bool is_zero() const { return samples == 0 && time <= attach::Duration() && events == 0 && amount == 0; }
  bool operator==(const Values&) const = default;
  Values& operator+=(const Values& more) {
    samples += more.samples;
    time += more.time;
    events += more.events;
    amount = std::min<std::uint64_t>(amount + more.amount, INT64_MAX);
    return *this;
  }
};

// Some of a thread's time and where it went, or one of its events. Nothing that is learned later changes it.
struct Sample {
  const std::shared_ptr<const attach::ThreadLabel> thread;  // and its process
  // Its time lies between these. It need not fill them: a wait has a sample for each kind of brief pause within it.
  const attach::Time start;
  const attach::Time end;
  const std::shared_ptr<const Stack> stack;
  const SampleLabels labels;
  const Values values;
  const bool continues_wait = false;  // an earlier sample has some of the same wait
};

// Takes what a `Resolver` has finished.
class SampleSink {
 public:
  virtual ~SampleSink() = default;
  virtual void add(const Sample& sample) = 0;
  // All samples of an interval have been added, and none of the next.
  virtual void end_interval(const attach::SamplingStats& /*stats*/) {}
};

}  // namespace sampler::cli
