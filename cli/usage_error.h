#pragma once

#include "attach/base/error.h"

namespace sampler::cli {

// The command line is wrong.
class UsageError : public ErrorWithRemedy {
 public:
  using ErrorWithRemedy::ErrorWithRemedy;
};

}  // namespace sampler::cli
