#pragma once

#include "attach/engine.h"

namespace sampler::attach {

// Suspends each thread that has run, for as long as it takes to copy it. That needs no administrator.
class SuspendEngine final : public Engine {
 public:
  std::string_view name() const override { return "suspend"; }
  bool needs_ptrace() const override { return false; }
  void prepare() override;
  SamplingStats run(const Processes& targets, const SamplingOptions& options, BatchSink& sink,
                    const Requests& requests) override;
};

}  // namespace sampler::attach
