#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "attach/base/file_bytes.h"

namespace sampler::symbols {

// A section of any kind of object file. `load` is called only if it is needed, and its bytes must stay valid.
struct DwarfSection {
  std::string name;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::function<attach::Bytes()> load;
};

using DwarfSections = std::vector<DwarfSection>;

inline attach::Bytes contents_of(const DwarfSections& sections, std::string_view name) {
  for (const DwarfSection& section : sections) {
    if (section.name == name) return section.load();
  }
  return {};
}

}  // namespace sampler::symbols
