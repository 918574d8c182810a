#pragma once

#include "attach/engine.h"
#include "attach/etw/trace_calls.h"

namespace sampler::attach::etw {

// Samples through a kernel session. Where that cannot start, `stand_in` does.
class EtwEngine final : public Engine {
 public:
  EtwEngine(std::string_view name, std::unique_ptr<TraceCalls> calls, std::unique_ptr<Engine> stand_in)
      : name_(name), calls_(std::move(calls)), stand_in_(std::move(stand_in)) {}

  std::string_view name() const override { return name_; }
  bool needs_ptrace() const override { return false; }
  void prepare() override { stand_in_->prepare(); }
  SamplingStats run(const Processes& targets, const SamplingOptions& options, BatchSink& sink,
                    const Requests& requests) override;

 private:
  std::string_view name_;
  std::unique_ptr<TraceCalls> calls_;
  std::unique_ptr<Engine> stand_in_;
};

}  // namespace sampler::attach::etw
