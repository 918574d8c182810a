#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "symbols/elf/elf_module.h"
#include "symbols/symbolizer.h"
#include "tests/support/toolchain.h"

namespace sampler::test {

inline std::unique_ptr<symbols::Module> open_module(const std::string& path) {
  auto file = symbols::ElfFile::open(attach::open_file(path));
  if (!file) throw std::runtime_error(path + " is not an ELF file");
  return std::make_unique<symbols::ElfModule>(1, std::move(file), symbols::DebugSearch{path});
}

inline symbols::Naming name_address(symbols::Module& module, std::uint64_t address) {
  return symbols::name_addresses(*module.names(), {&address, 1}).at(0);
}

inline std::string system_library(const std::string& name) {
  return std::filesystem::canonical(split(output_of({"cc", "-print-file-name=" + name}), '\n').at(0));
}

inline std::uint64_t address_of(const std::string& symbol, const std::string& program) {
  for (const std::string& line : split(output_of({"nm", "--defined-only", program}), '\n')) {
    if (line.ends_with(" " + symbol)) return std::stoull(line, nullptr, 16);
  }
  throw std::runtime_error("no symbol " + symbol);
}

}  // namespace sampler::test
