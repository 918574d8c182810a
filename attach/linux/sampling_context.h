#pragma once

#include <cstdint>
#include <unordered_map>

#include "attach/engine.h"
#include "attach/linux/procfs.h"
#include "attach/linux/stack_copier.h"

namespace sampler::attach {

class SampledThread;

struct Tick {
  Time time;
  Time previous;
  std::uint64_t number = 0;
  bool after_gap = false;  // sampling stood still for so long that the time since must not go to one stack
};

// What all sampled threads of one recording share. The tracer thread owns it.
struct SamplingContext {
  SamplingContext(const SamplingOptions& sampling, SampleSink& samples) : options(sampling), sink(samples) {}

  const SamplingOptions& options;
  SampleSink& sink;
  SamplingStats stats;
  StackCopier copier;
  Tick tick;
  std::unordered_map<ThreadId, SampledThread*> awaited;  // asked to stop, and not yet seen stopped
  Time none_stopped_at;                                  // the last time that none of them had stopped
  Breather breathe;                                      // serves those that have
};

}  // namespace sampler::attach
