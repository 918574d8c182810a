#pragma once

#include <optional>
#include <string>
#include <vector>

#include "output/timeline/stack_states.h"

namespace sampler::output {

// What a stack says about its thread's event loop.
enum class LoopSign : std::uint8_t {
  away,
  polls,    // in poll or select, with which a thread may also wait for a peer
  at_loop,  // in a call that only event loops make
  no_loop,  // the thread is one of several that take turns at the loop
  unknown,  // it has no frames
};

// One for each stack.
std::vector<LoopSign> loop_signs(const Profile& profile, const std::vector<StackState>& states);

// Learns whether one thread has an event loop, and notices when it stays away from that.
class LoopFollower {
 public:
  // Takes the thread's slices in order. If it has now been away for more than `limit`, returns since when that is
  // certain.
  std::optional<Nanoseconds> follow(const Profile& profile, const Stack& stack, LoopSign sign, const Span& span,
                                    Nanoseconds limit);

 private:
  using Path = std::vector<std::string_view>;

  bool is_its_loop(const Path& path);
  void note_visit(const Span& span);
  void note_branch(const Path& path, Nanoseconds time);

  std::vector<std::string> loop_;  // the stack of its wait, root first
  int visits_ = 0;
  int deeper_visits_ = 0;  // since the last to that
  Nanoseconds time_at_loop_ = 0;

  Nanoseconds left_ = 0;
  std::string branch_;  // what the loop has called last since then
  Nanoseconds in_branch_since_ = 0;
  bool is_reported_ = false;
  // Of the recent times away.
  double lengths_ = 0;
  double squares_ = 0;
};

}  // namespace sampler::output
