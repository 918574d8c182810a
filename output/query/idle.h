#pragma once

#include "output/profile/profile.h"

namespace sampler::output {

// Tells whether a thread only waits for new work or for time to pass, and not for a lock, a disk or an answer.
class IdleStacks {
 public:
  explicit IdleStacks(const Profile& profile);

  bool contains(const Stack& stack) const;

 private:
  enum class Leaf : std::uint8_t { busy, idle, futex, restarted_call };
  // What a function's name says. It is matched once, however often it is in a stack.
  struct Role {
    Leaf as_leaf = Leaf::busy;
    bool locks = false;
    bool parks = false;
    bool sleeps = false;
  };

  static Leaf leaf_named(std::string_view name);
  bool waits_on_condition(const Stack& stack) const;

  const Profile& profile_;
  std::vector<Role> roles_;  // by function
};

}  // namespace sampler::output
