#pragma once

#include <vector>

#include "output/profile/profile.h"

namespace sampler::output {

// What a thread with some stack was doing or, if it was queued for a core, would have been doing.
enum class StackState : std::uint8_t {
  unsampled,   // it ran, and has no stack
  running,     // the program
  background,  // a JIT compiler, or a collector that runs beside the program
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

const std::string& leaf_name(const Profile& profile, const Stack& stack);

// The names of its frames, root first, without the kernel's and the wait's.
std::vector<std::string_view> user_path(const Profile& profile, const Stack& stack);

// A handler that waits in a loop of its own, as Node's execSync does, is more than this many frames deeper.
constexpr std::size_t depth_of_same_loop = 2;

// One for each stack.
std::vector<StackState> states_of_stacks(const Profile& profile);

// For each stack, whether its thread waited for a core.
std::vector<bool> queued_stacks(const Profile& profile);

}  // namespace sampler::output
