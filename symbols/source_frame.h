#pragma once

#include <cstdint>
#include <string>

namespace sampler::symbols {

// One function that is active at an address. Numbers are 0 and texts empty where they are not known.
struct SourceFrame {
  std::string name;         // for people: demangled, without parameters
  std::string system_name;  // for the linker
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t discriminator = 0;
  std::uint32_t start_line = 0;
};

}  // namespace sampler::symbols
