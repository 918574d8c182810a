#pragma once

#include "attach/engine.h"
#include "attach/linux/sampling/tick_loop.h"

namespace sampler::attach {

// Looks at the target's threads at each tick. Blocked ones are read where they sleep; running ones are stopped, or
// sampled by the kernel's perf events, as `method` allows.
class TickEngine final : public Engine {
 public:
  TickEngine(std::string_view name, CaptureMethod method) : name_(name), method_(method) {}

  std::string_view name() const override { return name_; }
  bool needs_ptrace() const override { return method_ != CaptureMethod::events; }
  void prepare() override;
  void expect(ProcessId command, const SamplingOptions& options) override;
  SamplingStats run(const Processes& targets, const SamplingOptions& options, BatchSink& sink,
                    const Requests& requests) override;

 private:
  void open_events(const SamplingOptions& options);

  std::string_view name_;
  CaptureMethod method_;
  EventAccess events_;
  bool has_opened_events_ = false;
  std::unique_ptr<SharedEvents> shared_events_;
  std::optional<CoveredCommand> command_;
  SamplingStats problems_;
};

}  // namespace sampler::attach
