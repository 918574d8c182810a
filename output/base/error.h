#pragma once

#include "attach/base/error.h"

namespace sampler::output {

// A profile cannot be read or written.
class Error : public ErrorWithRemedy {
 public:
  using ErrorWithRemedy::ErrorWithRemedy;
};

// The file is whole, but a later release wrote it.
class LaterVersion : public Error {
 public:
  using Error::Error;
};

// The file is whole, but lacks what --measure asks for.
class NoSuchMeasure : public Error {
 public:
  using Error::Error;
};

// The file is no profile at all, as opposed to a damaged one.
class ForeignFile : public Error {
 public:
  using Error::Error;
};

}  // namespace sampler::output
