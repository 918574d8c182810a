#pragma once

#include <string>

#include "symbols/module.h"

namespace sampler::unwind::dotnet {

// Of later ones, the records of the JIT are not read from memory.
constexpr unsigned newest_known_version = 10;

struct Version {
  // Of the runtime's library, or of a program that has it inside. All zeros if it does not say.
  static Version of(const symbols::Module& library);

  // For its layouts. A build that does not say is taken for the newest that is known.
  unsigned release() const { return major >= 5 && major < 42 ? major : newest_known_version; }

  // ".NET 8.0.15"
  std::string title() const;

  unsigned major = 0;
  unsigned minor = 0;
  unsigned build = 0;  // a hundred times the patch, and the year
};

}  // namespace sampler::unwind::dotnet
