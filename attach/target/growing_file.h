#pragma once

#include <string>

namespace sampler::attach {

// A file that the target appends to, and may write anew.
class GrowingFile {
 public:
  virtual ~GrowingFile() = default;

  // True if it was cut, replaced or written over since the last call. Reading then starts again from its start.
  virtual bool was_rewritten() = 0;

  // Appends the next piece. False if there is none yet.
  virtual bool read_more(std::string& into) = 0;
};

}  // namespace sampler::attach
