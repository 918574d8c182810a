#pragma once

#include <elf.h>

#include "attach/base/byte_reader.h"
#include "symbols/module.h"

namespace sampler::unwind::node {

// A build as a shared library exports few of V8's functions.
inline std::optional<symbols::AddressRange> find_function(symbols::Module& engine, std::string_view name) {
  if (const auto range = engine.exported(name)) return range;
  const attach::Bytes names = engine.section(".strtab");
  for (attach::ByteReader table(engine.section(".symtab")); !table.at_end();) {
    const auto symbol = table.read<Elf64_Sym>();
    if (attach::text_at(names, symbol.st_name) == name)
      return symbols::AddressRange{symbol.st_value, symbol.st_value + symbol.st_size};
  }
  return std::nullopt;
}

}  // namespace sampler::unwind::node
