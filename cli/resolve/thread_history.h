#pragma once

#include <map>
#include <optional>
#include <unordered_set>

#include "cli/resolve/unwinder.h"

namespace sampler::cli {

// Makes one thread's finished samples. It keeps the little that links one to the next: the last stack, to which
// more time may go, and truncated samples, for which the next whole stack may stand in.
class ThreadHistory {
 public:
  // Of all threads together. Further truncated samples are given out as they are.
  static constexpr std::size_t most_truncated_bytes = 16U << 20;

  // `truncated_bytes` is shared by all threads.
  ThreadHistory(const std::shared_ptr<attach::Feedback::ForThread>& feedback, std::size_t& truncated_bytes)
      : feedback_(feedback), truncated_bytes_(truncated_bytes) {}

  // Neither the engine nor a waiting sample speaks of the thread any more.
  bool has_ended() const { return feedback_.expired(); }

  // The runtimes must have told of its time. It was unwound at `unwound`.
  void add(UnwoundSample sample, attach::Time unwound, unwind::RuntimeSet& runtimes, SampleSink& sink);

  // Gives out the truncated samples as they are.
  void flush(SampleSink& sink);

  void list_modules(std::unordered_set<symbols::ModuleId>& modules) const;

 private:
  struct Truncated {
    Sample sample;
    std::uint64_t copied = 0;
  };

  void add_to_last_stack(const attach::RawSample& raw, const unwind::RuntimeSet& runtimes, SampleSink& sink);
  void add_to_wait(const attach::RawSample& raw, attach::Time start, attach::Time end,
                   const std::map<int, attach::Duration>& paused, SampleSink& sink);
  // Whether the thread is blocked, and some of this wait has been given out before.
  bool note_charge(const Values& values);
  std::vector<Truncated> take_truncated();
  void replace_truncated(const Sample& whole, std::uint64_t needed, SampleSink& sink);

  std::weak_ptr<attach::Feedback::ForThread> feedback_;
  std::size_t& truncated_bytes_;
  std::optional<Sample> last_;
  std::shared_ptr<const attach::WaitInfo> wait_;  // that one's
  bool wait_is_charged_ = false;
  std::vector<Truncated> truncated_;
};

}  // namespace sampler::cli
