#pragma once

#include <string>
#include <vector>

#include "attach/target/process.h"
#include "unwind/runtimes/node/layout.h"

namespace sampler::unwind::node {

// A pointer to an object has 1 added, and a weak one 3. A small integer has its value in the upper half.
constexpr bool is_object(std::uint64_t word) { return word % 8 == 1 && word >> 48 == 0 && word > 0x10000; }
constexpr std::int32_t number_in(std::uint64_t word) { return static_cast<std::int32_t>(word >> 32); }

// V8's objects, any of which may have been moved or freed.
class Heap {
 public:
  Heap(const attach::Process& owner, const Layout& offsets) : process(owner), layout(offsets) {}

  // 0 if it cannot be read.
  std::uint64_t field(std::uint64_t object, std::uint64_t offset) const;
  // Of an array, likewise.
  std::uint64_t item(std::uint64_t array, std::uint64_t index) const;
  // UINT64_MAX if it is no object.
  std::uint64_t type_of(std::uint64_t object) const;
  bool is_text(std::uint64_t object) const { return type_of(object) < layout.type.first_other_than_string; }

  std::vector<std::uint8_t> bytes_of(std::uint64_t array) const;

  // Some of a string that lies in one piece.
  struct Piece {
    std::uint64_t address = 0;
    std::uint64_t length = 0;
    std::uint64_t width = 1;
  };
  // Empty unless all can be found.
  std::vector<Piece> pieces_of(std::uint64_t text) const;
  // Empty if it is no string, or longer than any name.
  std::string name_in(std::uint64_t text) const;

  // For what has just been read. In a build whose collections cannot be counted, it holds for any sample.
  HeapEpoch epoch() const {
    return {layout.collections ? attach::Clock::now() : attach::Time::min(), era_at(process, collection_counter)};
  }

  const attach::Process& process;
  const Layout& layout;
  std::uint64_t collection_counter = 0;  // of the thread that is being walked, if it was held
};

}  // namespace sampler::unwind::node
