#pragma once

#include "attach/engine.h"
#include "attach/linux/sampling/sampling_context.h"

namespace sampler::attach {

// Looks at the target's threads at each tick. Blocked ones are read where they sleep; running ones are stopped, or
// sampled by the kernel's perf events, as `method` allows.
class TickEngine final : public Engine {
 public:
  TickEngine(std::string_view name, CaptureMethod method) : name_(name), method_(method) {}

  std::string_view name() const override { return name_; }
  bool needs_ptrace() const override { return method_ != CaptureMethod::events; }
  void prepare() override;
  SamplingStats run(const Processes& targets, const SamplingOptions& options, BatchSink& sink,
                    const Requests& requests) override;

 private:
  std::string_view name_;
  CaptureMethod method_;
  EventAccess events_;
};

}  // namespace sampler::attach
