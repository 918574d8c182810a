#include "unwind/runtimes/python/line_tables.h"

#include "attach/base/byte_reader.h"

namespace sampler::unwind::python {
namespace {

using attach::ByteReader;

// Pairs of how far on the line next changes, and by how much.
std::int64_t line_in_8(ByteReader table, std::int64_t line, std::int64_t offset) {
  while (!table.at_end()) {
    offset -= table.byte();
    if (offset < 0) break;
    line += table.read<std::int8_t>();
  }
  return line;
}

// Pairs of the size of some instructions, and how their line differs from the last.
std::int64_t line_in_10(ByteReader table, std::int64_t line, std::int64_t offset) {
  constexpr std::int8_t nowhere = -128;
  while (!table.at_end()) {
    offset -= table.byte();
    const auto change = table.read<std::int8_t>();
    if (change != nowhere) line += change;
    if (offset < 0) return change != nowhere ? line : 0;
  }
  return 0;
}

// Six bits a byte, the lowest first.
std::int64_t read_number(ByteReader& table) {
  std::uint32_t number = 0;
  for (unsigned shift = 0, part = 64; (part & 64) != 0 && shift < 32; shift += 6) {
    part = table.byte();
    number |= (part & 63) << shift;
  }
  return (number & 1) != 0 ? -std::int64_t{number >> 1} : number >> 1;
}

// Each entry starts with a byte that has its highest bit set, and says how the line changes for a few instructions.
std::int64_t line_in_11(ByteReader table, std::int64_t line, std::int64_t offset) {
  enum Form : std::uint8_t { same_line = 10, no_columns = 13, long_form, nowhere };
  while (!table.at_end()) {
    const unsigned head = table.byte();
    if (head < 0x80) continue;
    const unsigned form = head >> 3 & 15;
    if (form == no_columns || form == long_form) line += read_number(table);
    if (form > same_line && form < no_columns) line += form - same_line;
    offset -= 2 * std::int64_t{(head & 7) + 1};
    if (offset < 0) return form != nowhere ? line : 0;
  }
  return 0;
}

}  // namespace

std::uint32_t line_in(attach::Bytes table, unsigned minor, std::uint32_t first_line, std::int64_t offset) {
  if (offset < 0) return first_line;
  const auto find = minor < 10 ? line_in_8 : minor == 10 ? line_in_10 : line_in_11;
  return static_cast<std::uint32_t>(std::max<std::int64_t>(find(ByteReader(table), first_line, offset), 0));
}

}  // namespace sampler::unwind::python
