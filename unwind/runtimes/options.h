#pragma once

namespace sampler::unwind {

struct RuntimeOptions {
  bool collections = true;
  bool allocations = false;
  bool exceptions = false;
  bool contention = false;
  bool interpreter_frames = false;  // an interpreter's own, between those of the program
  bool is_one_look = false;         // names are wanted for one moment only

  bool wants_stacked_events() const { return allocations || exceptions || contention; }
};

}  // namespace sampler::unwind
