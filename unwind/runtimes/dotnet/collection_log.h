#pragma once

#include <deque>

#include "unwind/runtimes/dotnet/nettrace.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::dotnet {

// Collections, from events in the order of their times.
class CollectionLog {
 public:
  void add(const Event& event);

  // One that is still going on has no end.
  std::vector<Pause> pauses_between(attach::Time start, attach::Time end) const;

  // What has happened since the last call.
  void add_to(RuntimeReport& report);

 private:
  void end_pause(const Event& event);

  std::map<std::uint64_t, attach::Time> suspending_;  // by thread: several may ask at once
  std::optional<int> generation_;                     // of the collection in the present pause
  std::deque<Pause> pauses_;
  RuntimeReport counts_;
};

}  // namespace sampler::unwind::dotnet
