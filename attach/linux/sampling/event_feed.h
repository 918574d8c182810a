#pragma once

#include <memory>
#include <optional>

#include "attach/linux/perf/perf_event.h"
#include "attach/linux/sampling/sampling_context.h"
#include "attach/linux/sampling/thread_ledger.h"

namespace sampler::attach {

// Decides when perf events sample one thread in place of stops, and passes their snapshots to its ledger.
class EventFeed {
 public:
  EventFeed(SamplingContext& context, ThreadLedger& ledger, const MemoryMap& map, ThreadId thread, bool is_new);
  EventFeed(const EventFeed&) = delete;
  EventFeed& operator=(const EventFeed&) = delete;
  ~EventFeed() { release(); }

  bool is_open() const { return event_ != nullptr; }

  // Whether events are to sample it even if it may be stopped.
  bool is_preferred() const;

  // The thread has run since the last call. Opens or closes the event, as suits it now.
  void reconsider(bool may_be_stopped);

  // Takes what the kernel has recorded. Call it after the ledger has heard of the CPU time used.
  void drain();

  // In wall mode: the newest snapshot that was drained, once.
  std::optional<Snapshot> take_newest() { return std::exchange(newest_, std::nullopt); }

  void close();

 private:
  bool is_wanted(bool may_be_stopped) const;
  std::size_t choose_ring_size() const;
  void open();
  void release();
  void draw_period();

  SamplingContext& context_;
  ThreadLedger& ledger_;
  const MemoryMap& map_;
  ThreadId thread_;
  std::unique_ptr<PerfEvent> event_;
  std::optional<Snapshot> newest_;
  bool may_be_stopped_ = false;  // which can take over again
  bool was_empty_ = true;
  bool has_short_period_ = false;  // its period is short until the first sample
  Time young_until_;               // zero once it is not
  Time not_before_;
  Duration patience_;
  Duration period_{};
  Time next_draw_;
};

}  // namespace sampler::attach
