#pragma once

#include <string>
#include <unordered_map>

#include "symbols/module_set.h"
#include "unwind/runtimes/activities.h"

namespace sampler::unwind::dotnet {

// "System.Threading.Thread::Join". Empty unless the frame is of a managed method that has a name.
std::string method_at(const symbols::ModuleSet& modules, const Frame& frame);

// Much of the runtime is written in C#, in its core library.
class ManagedRoles {
 public:
  explicit ManagedRoles(const symbols::ModuleSet& modules) : modules_(modules) {}

  // Of a frame of managed or generated code.
  CodeRole of(const Frame& frame);

 private:
  CodeRole find(const Frame& frame) const;

  const symbols::ModuleSet& modules_;
  std::unordered_map<Frame, CodeRole, FrameHash> known_;
};

}  // namespace sampler::unwind::dotnet
