#pragma once

#include "attach/engine.h"
#include "attach/linux/sampling_context.h"

namespace sampler::attach {

// Looks at the target's threads at each tick. Blocked ones are read where they sleep; running ones are stopped, or
// sampled by the kernel's perf events, as `means` allows.
class TickEngine final : public Engine {
 public:
  TickEngine(std::string_view name, Means means) : name_(name), means_(means) {}

  std::string_view name() const override { return name_; }
  bool needs_ptrace() const override { return means_ != Means::events; }
  void prepare() override;
  SamplingStats run(const std::shared_ptr<Process>& target, const SamplingOptions& options, SampleSink& sink,
                    const Requests& requests) override;

 private:
  std::string_view name_;
  Means means_;
  EventAccess events_;
};

}  // namespace sampler::attach
