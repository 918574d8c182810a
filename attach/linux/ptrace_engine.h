#pragma once

#include "attach/engine.h"

namespace sampler::attach {

// Samples by stopping each running thread for a few microseconds. Needs no more than permission to trace.
class PtraceEngine final : public Engine {
 public:
  std::string_view name() const override { return "ptrace"; }
  SamplingStats run(const std::shared_ptr<Process>& target, const SamplingOptions& options, SampleSink& sink,
                    const std::atomic<bool>& stop) override;
};

}  // namespace sampler::attach
