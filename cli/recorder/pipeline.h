#pragma once

#include "cli/recorder/resolver_thread.h"

namespace sampler::cli {

// The three threads behind an engine. Each stage goes on while a later one stalls.
//
//   engine --Batch--> resolver thread --Interval--> naming thread --Profile--> writer thread
class Pipeline {
 public:
  // `stop` is set if a thread fails.
  Pipeline(const RecordOptions& options, attach::ProcessId id, WriterThread::Jobs writing, LiveView view,
           std::atomic<std::uint64_t>& samples, std::atomic<bool>& stop, ResolverEnvironment environment = {})
      : id_(id),
        recording_(options, id),
        writer_(std::move(writing), stop),
        naming_(options, recording_, writer_, std::move(view), stop),
        resolver_(options, naming_, samples, stop, std::move(environment)) {}

  attach::BatchSink& sink() { return resolver_; }

  // Takes the statistics of the last interval, and ends the threads. Returns all that has not been written.
  Recording& finish(const attach::SamplingStats& last);

  // These are for after `finish`. If a thread is stuck, this object must never be destroyed.
  bool is_stuck() const { return resolver_.thread().is_stuck() || naming_.thread().is_stuck(); }
  std::exception_ptr failure() const;
  symbols::ModuleSet& modules() { return resolver_.modules(); }

 private:
  attach::ProcessId id_;
  Recording recording_;
  WriterThread writer_;
  NamingThread naming_;
  ResolverThread resolver_;
};

}  // namespace sampler::cli
