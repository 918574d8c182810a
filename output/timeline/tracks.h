#pragma once

#include <span>
#include <vector>

#include "output/profile/threads.h"
#include "output/query/call_tree.h"
#include "output/timeline/stack_states.h"

namespace sampler::output {

// A profile's timeline, thread by thread, as the search for spikes needs it.
class Tracks {
 public:
  struct Track {
    std::vector<const Slice*> slices;  // by their start
    std::vector<Index> stacks;
    std::vector<Nanoseconds> reach;  // for each slice, the latest end of those with a stack up to it
  };

  // It must have a timeline.
  explicit Tracks(const Profile& tracked);

  // All of the thread's slices that have a stack and overlap the span, and a few more.
  std::span<const Slice* const> around(Index thread, const Span& span) const;

  // Calls `visit` once for each function of the stack, root first, with its name's number and its depth.
  template <typename Visit>
  void for_each_function(Index stack, const Visit& visit) const {
    ++visits_;
    const std::span<const Index> path = paths[stack];
    for (std::size_t depth = 0; depth < path.size(); ++depth) {
      if (std::exchange(last_visit_[path[depth]], visits_) != visits_) visit(path[depth], depth);
    }
  }

  const Profile& profile;
  const Timeline& timeline;
  const Nanoseconds recorded;
  const bool is_wall;
  const Threads threads;
  const Grouping grouping;
  const Paths paths;
  const std::vector<StackState> states;  // by stack
  const std::vector<bool> queued;        // by stack
  const std::vector<Track> of_threads;

 private:
  mutable std::vector<std::uint64_t> last_visit_;  // by name
  mutable std::uint64_t visits_ = 0;
};

}  // namespace sampler::output
