#pragma once

#include <array>
#include <memory>
#include <vector>

#include "symbols/byte_reader.h"
#include "symbols/module.h"

namespace sampler::symbols {

// A bounds-checked view of a PE file. Addresses are relative to the image's base. Whatever is damaged reads as
// absent.
class PeFile {
 public:
  enum class Directory : std::uint8_t { exceptions = 3, debug = 6, clr = 14 };
  enum class DebugKind : std::uint8_t { code_view = 2, embedded_pdb = 17 };

  // Null if it is not such a file.
  static std::shared_ptr<const PeFile> open(attach::FileBytes file);

  const std::vector<Segment>& code_segments() const { return code_; }

  // From `address` to the end of its section.
  Bytes loaded_at(std::uint64_t address) const;
  // What the address and size that come next in `reader` stand for.
  Bytes take_part(ByteReader& reader) const;

  Bytes directory(Directory which) const;
  Bytes debug_record(DebugKind kind) const;

 private:
  attach::FileBytes file_;
  Bytes directories_;
  std::vector<Segment> sections_;
  std::vector<Segment> code_;
};

}  // namespace sampler::symbols
