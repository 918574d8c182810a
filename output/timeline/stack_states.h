#pragma once

#include <vector>

#include "output/profile/profile.h"

namespace sampler::output {

// What a thread with some stack was doing.
enum class StackState : std::uint8_t {
  unsampled,   // it ran, and has no stack
  running,     // the program
  compiling,   // a runtime's JIT compiler
  collecting,  // a garbage collector that holds up the program
  // From here on it is blocked.
  event_loop,  // in the wait of an event loop, or for a connection
  idle,        // until it has work, or until time has passed
  lock,
  disk,
  other_wait,  // mostly for a peer
};

constexpr bool is_wait(StackState state) { return state >= StackState::event_loop; }
constexpr bool waits_for_work(StackState state) {
  return state == StackState::event_loop || state == StackState::idle;
}

// One for each stack.
std::vector<StackState> states_of_stacks(const Profile& profile);

}  // namespace sampler::output
