#pragma once

#include <functional>

#include "cli/aggregate/interval.h"
#include "cli/naming/name_requests.h"
#include "cli/options.h"
#include "cli/resolve/resolver.h"

namespace sampler::cli {

// The first half of a recording: batches become samples, and those are added up. One thread owns it.
class Counter final : public SampleSink {
 public:
  // `on_interval_end` may take the interval. If it does not, the next one is added to it.
  explicit Counter(const RecordOptions& options, std::function<void()> on_interval_end = {},
                   ResolverEnvironment environment = {});

  Resolver& resolver() { return resolver_; }
  symbols::ModuleSet& modules() { return modules_; }
  // Since the start of the recording.
  std::uint64_t samples() const { return samples_; }

  // For the frames that are new since the last call.
  NameRequests take_requests();

  struct Handover {
    NameRequests requests;  // the last that it needs
    Interval interval;
  };
  // All that has been counted since the last call.
  Handover take_interval();

  // The resolver calls these, or the reader of a trace that needs none.
  void add(const Sample& sample) override;
  void end_interval(const attach::SamplingStats& stats) override;

 private:
  std::function<void()> on_interval_end_;
  bool keeps_times_;
  symbols::ModuleSet modules_;
  Resolver resolver_;
  NameRequester requester_{modules_};
  Interval interval_;
  std::uint64_t samples_ = 0;
};

}  // namespace sampler::cli
