#pragma once

#include <optional>
#include <unordered_map>

#include "symbols/module.h"

namespace sampler::unwind::mono {

// The methods of an assembly that was compiled ahead of time, into an ELF file.
class AotImage {
 public:
  static bool is_one(symbols::Module& module);

  explicit AotImage(symbols::Module& module);

  // None for a stub, or if the file has no symbols.
  std::optional<symbols::Symbol> method_at(std::uint64_t address) const;
  symbols::Naming name(const symbols::Symbol& method) const;

 private:
  symbols::Module& module_;
  std::unordered_map<std::string_view, std::string_view> names_;  // by their symbols
};

}  // namespace sampler::unwind::mono
