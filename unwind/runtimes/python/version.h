#pragma once

#include <string>

#include "symbols/module.h"

namespace sampler::unwind::python {

struct Version {
  unsigned minor = 0;  // 0 before 3.8
  std::string text;    // "3.11.2"
};

Version version_of(symbols::Module& interpreter);

}  // namespace sampler::unwind::python
