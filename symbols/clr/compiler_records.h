#pragma once

#include "symbols/byte_reader.h"
#include "symbols/clr/code_source.h"

// What .NET's compilers note of each method for debuggers. Whatever is damaged reads as absent.
namespace sampler::symbols {

// Adds one entry of a map from machine code to IL. A prologue has the method's first line, and other code that no
// IL stands for continues the line before it. After an epilogue that would be the line of the `return`, though the
// JIT puts blocks from anywhere there, so they have none.
void add_il_place(std::uint32_t start, std::uint32_t offset, std::uint32_t method, std::vector<IlPlace>& places);

// The runtime's map from machine code to IL, with the sizes that come before it. `is_packed` since .NET 10.
std::vector<IlPlace> read_il_places(Bytes record, bool is_packed);

struct InlinedCall {
  std::uint64_t method_id = 0;  // the address of its MethodDesc
  std::uint32_t caller = 0;
  std::optional<std::uint32_t> call_offset;
};

struct CompilerRecord {
  std::vector<InlinedCall> calls;  // none, or the method itself and then those that were inlined
  std::vector<IlPlace> places;
};

// None if `record` ends too early, as only its contents tell its size.
std::optional<CompilerRecord> read_compiler_record(Bytes record, unsigned major_version);

}  // namespace sampler::symbols
