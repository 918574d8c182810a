#pragma once

#include <cstdint>
#include <map>

#include "symbols/address_range.h"
#include "unwind/x86_64/frame_shape.h"

namespace sampler::unwind {

// The shape of the frame at each instruction of some code, found by following its branches. This stands in for the
// unwind tables that hand-written assembly and musl lack. Code that contradicts itself gets no shapes at all.
class ShapeMap {
 public:
  // `code` is one whole function, at `address`.
  static ShapeMap of_function(attach::Bytes code, std::uint64_t address);
  // `code` holds any number of whole functions, whose starts are not known.
  static ShapeMap of_stretch(attach::Bytes code, std::uint64_t address);

  // Before the instruction that holds `address`.
  const FrameShape* find(std::uint64_t address) const;

  std::size_t size() const { return instructions_.size(); }

 private:
  struct Instruction {
    std::uint64_t end = 0;
    FrameShape before;
  };
  using Instructions = std::map<std::uint64_t, Instruction>;
  class Explorer;

  Instructions instructions_;
};

}  // namespace sampler::unwind
