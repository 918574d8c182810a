#pragma once

#include <memory>
#include <string>
#include <vector>

#include "attach/code_history.h"
#include "attach/linux/process/linux_process.h"
#include "attach/linux/sampling/pacer.h"
#include "attach/raw_sample.h"

namespace sampler::attach {

// Follows the map of one process, and keeps each sample until the map has been read after it as well as before.
// Only code on which both readings agree goes to the sink with it, so a reused address never gives a false name.
class Batcher {
 public:
  Batcher(std::shared_ptr<LinuxProcess> process, BatchSink& sink, BetweenReads between_reads);

  const MemoryMap& map() const { return map_; }

  void add(RawSample sample);

  // Has the map read again as soon as its cost allows.
  void expect_change() { due_ = Time(); }

  // What perf events have told since the last reading. It stands in if the process is gone before the next.
  void note_exec();
  void note_code(Region region);
  // Its code as of now, which a child of it starts with.
  std::shared_ptr<const MemoryMap> latest_code() const;

  void flush_if_due(Time now);
  void flush_if_full();
  void flush_now() { flush(false); }
  void finish() { flush(true); }

  // It or its runtime has freed code lately, so samples go to the sink as often as the cost allows.
  bool is_hurried(Time now) const { return is_volatile(now) || now < hurried_until_; }

 private:
  bool is_volatile(Time now) const { return now < volatile_until_; }
  void flush(bool last);
  void read_map();
  MemoryMap with_news(MemoryMap map) const;
  bool has_news() const { return has_called_exec_ || !new_code_.empty(); }

  std::shared_ptr<LinuxProcess> process_;
  BatchSink& sink_;
  BetweenReads between_reads_;
  std::string map_text_;
  MemoryMap map_;
  std::shared_ptr<const MemoryMap> code_;
  bool has_called_exec_ = false;
  std::vector<Region> new_code_;
  CodeHistory history_;
  bool code_is_current_ = false;
  Time volatile_until_;
  Time hurried_until_;
  Time last_reading_;
  Time last_change_;
  std::vector<RawSample> samples_;
  std::size_t stack_bytes_ = 0;
  Time due_ = Time::max();
  Pacer pacer_;
};

}  // namespace sampler::attach
