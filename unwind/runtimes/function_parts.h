#pragma once

#include "symbols/module.h"

namespace sampler::unwind {

// A large function, and the code that GCC has moved out of it because it seldom runs. That part has no name in a
// stripped file.
class FunctionParts {
 public:
  FunctionParts() = default;
  FunctionParts(symbols::Module& module, symbols::AddressRange function);

  bool contains(std::uint64_t offset) const { return hot_.contains(offset) || cold_.contains(offset); }

 private:
  symbols::AddressRange hot_;
  symbols::AddressRange cold_;
};

}  // namespace sampler::unwind
