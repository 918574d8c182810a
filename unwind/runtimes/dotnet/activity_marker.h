#pragma once

#include <map>

#include "unwind/runtimes/dotnet/managed_roles.h"
#include "unwind/runtimes/dotnet/runtime_code.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::dotnet {

// Tells from a stack what the runtime was doing. It needs no event.
class ActivityMarker {
 public:
  ActivityMarker(const symbols::ModuleSet& modules, symbols::Module& library, ManagedRoles& managed)
      : modules_(modules), library_(library.id()), code_(library), managed_(managed) {}

  bool handles_fault(const Frame& frame) const {
    return frame.code == library_ && code_.handles_fault(frame.offset);
  }

  bool collects(const Frame& frame) {
    return frame.code == library_ && code_.activity_at(frame.offset) == Activity::gc;
  }

  // Its managed frames have their names. A frame of the library whose call never returns has an activity already.
  Activity mark(const WalkedSample& sample, bool is_in_pause);

 private:
  Activity activity_of_runtime(const Frame& frame, bool is_called_by_managed);

  const symbols::ModuleSet& modules_;
  symbols::ModuleId library_;
  RuntimeCode code_;
  ManagedRoles& managed_;
};

}  // namespace sampler::unwind::dotnet
