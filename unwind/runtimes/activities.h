#pragma once

#include <algorithm>

#include "unwind/frame.h"

namespace sampler::unwind {

// Whose code a frame is, and what it does for the program if the frame alone tells that.
struct CodeRole {
  enum Owner : std::uint8_t {
    foreign,  // other native code
    runtime,
    helper,  // stubs, and managed code that may be part of the runtime's work
    program,
  };

  Owner owner = foreign;
  Activity activity = Activity::none;
};

// A callee goes on with the work of its caller, until the program's own code runs again. Notes that work in the
// native frames, and returns that of the leaf. `role_of` is given each index in turn, from the root.
template <typename RoleOf>
Activity mark_activities(Frames& frames, Activity of_thread, const RoleOf& role_of) {
  Activity work = of_thread;
  for (std::size_t index = frames.size(); index-- > 0;) {
    const CodeRole role = role_of(index);
    work = std::max(role.owner == CodeRole::program ? Activity::none : work, role.activity);
    if (role.owner == CodeRole::runtime || (role.owner == CodeRole::foreign && work != Activity::none))
      frames[index].activity = work;
  }
  return work;
}

}  // namespace sampler::unwind
