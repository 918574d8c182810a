#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "attach/file_bytes.h"

namespace sampler::symbols {

// A section of any kind of object file. `load` is called only if it is needed, and its bytes must stay valid.
struct DwarfSection {
  std::string name;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::function<attach::Bytes()> load;
};

}  // namespace sampler::symbols
