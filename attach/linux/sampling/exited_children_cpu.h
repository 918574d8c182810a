#pragma once

#include "attach/base/clock.h"

namespace sampler::attach {

// Finds the CPU time of children that came and went between ticks. A parent that collects a child is credited with
// all of its time, so whatever the living were credited with, and no sampled child explains, went unseen.
class ExitedChildrenCpu {
 public:
  // A child is gone. This much of its time, and of its own children's, is in the profile or came before it.
  void note_departed(Duration explained) { explained_ += explained; }

  // What a process that is gone had been credited with, if that now goes to none of the living.
  void keep_credit(Duration collected) { explained_ -= collected; }

  // `collected` is what the living have been credited with during the recording. Returns what is new since the last
  // call. The kernel gives the credit in hundredths of a second, for user and for kernel time.
  Duration take_unseen(Duration collected) {
    const Duration unseen = collected - explained_;
    if (unseen <= std::chrono::milliseconds(20)) return {};
    explained_ += unseen;
    return unseen;
  }

 private:
  Duration explained_{};
};

}  // namespace sampler::attach
