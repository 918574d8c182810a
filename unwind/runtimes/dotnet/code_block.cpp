#include "unwind/runtimes/dotnet/code_block.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::dotnet {
namespace {

using symbols::RuntimeFunction;

// The runtime's RealCodeHeader. Its functions' addresses count from the start of their heap.
struct Header {
  std::uint64_t record;
  std::array<std::uint64_t, 2> unused;
  std::uint64_t method_id;
  std::uint32_t count;
  RuntimeFunction first;
};

constexpr std::uint64_t functions_offset = offsetof(Header, first);
constexpr std::uint32_t most_parts = 4096;
constexpr std::uint64_t page_size = 4096;

}  // namespace

std::unique_ptr<CodeBlock> CodeBlock::at(const attach::Process& process, std::uint64_t start,
                                         std::uint64_t header_address) {
  const Header header = process.read_value<Header>(header_address).value_or(Header());
  if (!may_be_pointer(header.method_id) || header.count - 1 >= most_parts) return nullptr;
  const std::uint64_t heap = start - header.first.start;
  const auto list = process.read_bytes(header_address + functions_offset, header.count * sizeof(RuntimeFunction));
  symbols::ByteReader reader(list);
  std::vector<Part> parts;
  for (std::uint32_t end = header.first.start; parts.size() < header.count;) {
    const auto function = reader.read<RuntimeFunction>();
    const bool is_in_order = function.start == end && function.end > end && function.unwind_codes >= function.end;
    if (!is_in_order || function.unwind_codes - header.first.start > 2 * CodeCopy::largest) return nullptr;
    end = function.end;
    auto codes = process.read_bytes(heap + function.unwind_codes, symbols::longest_unwind_codes);
    if (!symbols::rule_from_unwind_codes(codes, 0)) return nullptr;
    parts.push_back({{function.start - header.first.start, end - header.first.start},
                     {codes.begin(), codes.begin() + 4 + 2 * codes[2]}});
  }
  auto block = std::make_unique<CodeBlock>(CodeCopy(process, {start, start + parts.back().end}));
  block->header_ = header_address;
  block->method_id_ = header.method_id;
  block->record_ = header.record;
  block->parts_ = std::move(parts);
  return block->code_.bytes().empty() ? nullptr : std::move(block);
}

std::unique_ptr<CodeBlock> CodeBlock::around(const attach::Process& process, const symbols::AddressSpace& space,
                                             std::uint64_t address) {
  // The pages of a heap are contiguous, however many mappings they are in.
  for (std::uint64_t end = address / 8 * 8; address - end < CodeCopy::largest;) {
    const symbols::MappedCode* code = space.find(end - 1);
    if (code == nullptr || code->module->id() != symbols::anonymous_code) break;
    const std::uint64_t start = (end - 1) / page_size * page_size;
    const std::vector<std::uint64_t> words = words_at(process, start, (end - start) / 8);
    if (words.empty()) break;
    for (std::size_t index = words.size(); index-- > 0;) {
      auto block = may_be_pointer(words[index]) ? at(process, start + 8 * index + 8, words[index]) : nullptr;
      if (block) return block->code_.contains(address) ? std::move(block) : nullptr;
    }
    end = start;
  }
  return nullptr;
}

std::vector<std::uint64_t> CodeBlock::first_methods(const attach::Process& process, std::uint64_t page) {
  constexpr std::size_t few = 4;
  std::vector<std::uint64_t> ids;
  const std::vector<std::uint64_t> words = words_at(process, page, page_size / 8);
  for (std::size_t index = 0; index < words.size() && ids.size() < few; ++index) {
    if (const auto block = may_be_pointer(words[index]) ? at(process, page + 8 * index + 8, words[index]) : nullptr)
      ids.push_back(block->method_id_);
  }
  return ids;
}

bool CodeBlock::is_still_there(const attach::Process& process) const {
  const std::vector<std::uint8_t> now = process.read_bytes(code_.start - 8, code_.bytes().size() + 8);
  if (now.empty()) return true;
  // Another dynamic method can have the same place and the same instructions.
  return symbols::ByteReader(now).read<std::uint64_t>() == header_ &&
         word_at(process, header_ + offsetof(Header, method_id)) == method_id_ &&
         std::ranges::equal(symbols::slice(now, 8), code_.bytes());
}

const Place& CodeBlock::place_of(const Cursor& cursor) {
  return code_.place_of(cursor, [&](std::uint64_t offset) {
    const Part& part = *std::prev(symbols::first_above(parts_, offset));
    return symbols::rule_from_unwind_codes(part.unwind_codes, offset - part.start);
  });
}

}  // namespace sampler::unwind::dotnet
