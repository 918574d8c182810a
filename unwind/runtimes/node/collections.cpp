#include "unwind/runtimes/node/collections.h"

#include <elf.h>

#include "symbols/byte_reader.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::node {
namespace {

using symbols::ByteReader;

// A build as a shared library exports few of V8's functions.
attach::Bytes instructions_of(symbols::Module& engine, std::string_view name) {
  std::optional<symbols::AddressRange> range = engine.exported(name);
  const attach::Bytes names = range ? attach::Bytes() : engine.section(".strtab");
  for (ByteReader table(range ? attach::Bytes() : engine.section(".symtab")); !range && !table.at_end();) {
    const auto symbol = table.read<Elf64_Sym>();
    if (symbols::text_at(names, symbol.st_name) == name)
      range = {symbol.st_value, symbol.st_value + symbol.st_size};
  }
  return range ? symbols::slice(engine.code_at(range->start), 0, range->end - range->start) : attach::Bytes();
}

// The offset in the function's only `addl $1, OFFSET(REGISTER)` or `incl OFFSET(REGISTER)`.
std::optional<std::uint64_t> only_increment(attach::Bytes code) {
  constexpr std::uint32_t largest_offset = 16U << 10;
  std::optional<std::uint64_t> found;
  for (std::size_t at = 0; at < code.size(); ++at) {
    ByteReader reader(code, at);
    const unsigned opcode = reader.byte();
    const unsigned operand = reader.byte();
    if ((opcode != 0x83 && opcode != 0xff) || (operand & 0xf8) != 0x80) continue;
    // The count has 32 bits. Node 20 also adds to one of 64 there.
    if (at > 0 && (code[at - 1] & 0xf8) == 0x48) continue;
    if (operand == 0x84 && reader.byte() != 0x24) continue;
    const auto offset = reader.read<std::uint32_t>();
    if (offset > largest_offset || (opcode == 0x83 && reader.byte() != 1) || !reader.ok()) continue;
    if (found && *found != offset) return std::nullopt;
    found = offset;
  }
  return found;
}

}  // namespace

std::optional<CollectionCounter> CollectionCounter::find(symbols::Module& engine) {
  const auto offset = only_increment(instructions_of(engine, "_ZN2v88internal4Heap11MarkCompactEv"));
  const attach::Bytes code = instructions_of(engine, "_ZN2v88internal35IsolateFromNeverReadOnlySpaceObjectEm");
  CollectionCounter counter = {0, {}, offset.value_or(0)};
  std::size_t loads = 0;
  for (std::size_t at = 0; at + 4 <= code.size(); ++at) {
    if (code[at] != 0x48) continue;
    // and $MASK, %rdi
    if (code[at + 1] == 0x81 && code[at + 2] == 0xe7)
      counter.page_mask = ByteReader(code, at + 3).extended<std::int32_t>();
    // mov or add OFFSET(REGISTER), REGISTER
    if ((code[at + 1] != 0x8b && code[at + 1] != 0x03) || code[at + 2] >> 6 != 1) continue;
    if (loads == counter.to_heap.size()) return std::nullopt;
    counter.to_heap[loads++] = code[at + 3];
  }
  return offset && counter.page_mask != 0 && loads > 0 ? std::optional(counter) : std::nullopt;
}

std::uint64_t CollectionCounter::address_for(const attach::Process& process, std::uint64_t object) const {
  std::uint64_t heap = word_at(process, (object & page_mask) + to_heap[0]);
  if (to_heap[1] != 0 && may_be_pointer(heap)) heap = word_at(process, heap + to_heap[1]);
  return may_be_pointer(heap) ? heap + offset : 0;
}

std::uint64_t era_at(const attach::Process& process, std::uint64_t counter) {
  const auto count = counter != 0 ? process.read_value<std::uint32_t>(counter) : std::nullopt;
  return count ? mix({counter, *count}) : 0;
}

}  // namespace sampler::unwind::node
