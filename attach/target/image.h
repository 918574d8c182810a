#pragma once

#include <cstdint>
#include <string>

#include "attach/base/file_bytes.h"

namespace sampler::attach {

// Which build of a PE file Windows has loaded. What is not known is 0 or empty.
struct Image {
  std::uint32_t time_stamp = 0;
  std::uint32_t checksum = 0;
  std::string build_id;
  bool is_kernel = false;

  bool operator==(const Image&) const = default;
};

// A PDB's GUID and age, as symbol servers spell them, in lower case. Empty unless all 20 bytes are there.
std::string pdb_build_id(Bytes guid_and_age);

}  // namespace sampler::attach
