#pragma once

#include <memory>
#include <optional>

#include "attach/linux/perf/perf_event.h"
#include "attach/linux/sampling/copy_feed.h"
#include "attach/linux/sampling/sampling_context.h"
#include "attach/linux/sampling/thread_ledger.h"

namespace sampler::attach {

// Decides when perf events sample one thread in place of stops, and passes their snapshots to its ledger. They are
// the shared events if it can have those, and else an event of its own.
class EventFeed {
 public:
  EventFeed(SamplingContext& context, ThreadLedger& ledger, CopyFeed& copies, const MemoryMap& map, ThreadId thread,
            bool is_new);
  EventFeed(const EventFeed&) = delete;
  EventFeed& operator=(const EventFeed&) = delete;
  ~EventFeed() { release(); }

  bool is_open() const { return event_ != nullptr || uses_shared_; }

  // Has the shared events sample it before it is seen to run. False if they cannot.
  bool cover();
  // One of theirs.
  void add(const SampleRecord& sample);
  bool has_records() const { return records_time_ > Duration(); }
  Duration records_time() const { return records_time_; }
  // Their time is owed to its next stack.
  void drop_records();

  // Whether events are to sample it even if it may be stopped.
  bool is_preferred() const;

  // The thread has run since the last call. Opens or closes the event, as suits it now.
  void reconsider(bool may_be_stopped);

  // Takes what the kernel has recorded. Call it after the ledger has heard of the CPU time used.
  void drain();

  // In wall mode: the newest snapshot that was drained, once.
  std::optional<Snapshot> take_newest() { return std::exchange(newest_, std::nullopt); }

  void close();
  // Gives up the ring buffer, if it has one of its own.
  void rest();
  // The thread or the recording has ended.
  void finish();

 private:
  std::uint64_t useful_end_of(std::uint64_t sp) const;
  RawSample::Kind kind_of_gap() const;
  bool is_wanted(bool may_be_stopped) const;
  std::size_t choose_ring_size() const;
  void open();
  void release();
  void draw_period(bool widely);

  SamplingContext& context_;
  ThreadLedger& ledger_;
  CopyFeed& copies_;
  const MemoryMap& map_;
  ThreadId thread_;
  std::unique_ptr<PerfEvent> event_;
  std::optional<Snapshot> newest_;
  bool uses_shared_ = false;
  std::vector<Snapshot> records_;  // of the shared events
  Duration records_time_{};
  std::uint64_t signal_return_ = 0;
  Time last_gap_;
  bool has_samples_since_gap_ = false;
  Time last_loss_;
  bool may_be_stopped_;  // which can take over again
  bool was_empty_ = true;
  bool has_short_period_ = false;  // its period is short until the first sample
  Time young_until_;               // zero once it is not
  Time not_before_;
  Duration patience_;
  Duration period_{};
  std::size_t samples_of_period_ = 0;
  Duration lost_{};  // as the period was changed
};

}  // namespace sampler::attach
