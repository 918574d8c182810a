#include "unwind/runtimes/mono/exports.h"

#include "symbols/byte_reader.h"

namespace sampler::unwind::mono {
namespace {

using symbols::ByteReader;

bool skip(ByteReader& reader, std::initializer_list<std::uint8_t> pattern) {
  const bool matches = std::ranges::equal(ByteReader(reader).take(pattern.size()), pattern);
  if (matches) reader.take(pattern.size());
  return matches;
}

// endbr64; push %rbp; mov %rsp, %rbp
void skip_entry(ByteReader& reader) {
  skip(reader, {0xf3, 0x0f, 0x1e, 0xfa});
  skip(reader, {0x55, 0x48, 0x89, 0xe5});
}

bool returns(ByteReader& reader) { return skip(reader, {0xc3}) || skip(reader, {0x5d, 0xc3}); }

}  // namespace

// Its address in the module and its code, after a jump to another function.
std::pair<std::uint64_t, attach::Bytes> Exports::body_of(std::string_view function) const {
  const auto range = runtime_.module->exported(function);
  if (!range) return {};
  const attach::Bytes code = runtime_.module->code_at(range->start);
  ByteReader reader(code);
  skip_entry(reader);
  if (!skip(reader, {0xe9})) return {range->start, symbols::slice(code, 0, range->end - range->start)};
  const std::uint64_t distance = reader.extended<std::int32_t>();
  const std::uint64_t target = range->start + reader.offset() + distance;
  return {target, symbols::slice(runtime_.module->code_at(target), 0, 32)};
}

// mov OFFSET(%rdi), %rax; ret
std::optional<std::uint64_t> Exports::field_offset(std::string_view getter) const {
  ByteReader reader(body_of(getter).second);
  skip_entry(reader);
  skip(reader, {0x48});
  const std::optional<std::uint64_t> offset =
      skip(reader, {0x8b, 0x47})   ? std::optional<std::uint64_t>(reader.byte())
      : skip(reader, {0x8b, 0x87}) ? std::optional<std::uint64_t>(reader.read<std::uint32_t>())
                                   : std::nullopt;
  return returns(reader) ? offset : std::nullopt;
}

// mov VARIABLE(%rip), %rax; or lea VARIABLE(%rip), %rax, and perhaps mov OFFSET(%rax), %rax
std::optional<std::uint64_t> Exports::variable(std::string_view getter) const {
  const auto [start, code] = body_of(getter);
  ByteReader reader(code);
  skip_entry(reader);
  const bool loads = skip(reader, {0x48, 0x8b, 0x05});
  if (!loads && !skip(reader, {0x48, 0x8d, 0x05})) return std::nullopt;
  const std::uint64_t distance = reader.extended<std::int32_t>();
  const std::uint64_t address = runtime_.bias + start + reader.offset() + distance;
  if (loads) return returns(reader) ? std::optional(address) : std::nullopt;
  return address + (skip(reader, {0x48, 0x8b, 0x40}) ? reader.byte() : 0);
}

std::vector<std::uint64_t> Exports::variables_loaded(std::string_view function,
                                                     std::initializer_list<std::uint8_t> load) const {
  const auto [start, code] = body_of(function);
  std::vector<std::uint64_t> found;
  for (std::size_t offset = 0; offset < code.size(); ++offset) {
    ByteReader reader(code, offset);
    const bool is_relative_to_pc = skip(reader, load) && (reader.byte() & 0xc7) == 5;
    const std::uint64_t distance = reader.extended<std::int32_t>();
    if (is_relative_to_pc) found.push_back(runtime_.bias + start + reader.offset() + distance);
  }
  return found;
}

}  // namespace sampler::unwind::mono
