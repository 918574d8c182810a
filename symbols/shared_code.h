#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "symbols/module_names.h"

// Linkers and compilers keep one copy of functions whose code is the same. An address in it does not tell which of
// them runs, but the caller's debug information may.
namespace sampler::symbols {

// "alpha or beta [shared code]", unless only one name is at `address`.
std::optional<std::string> shared_name(ModuleNames& module, std::uint64_t address);

bool is_shared(const Naming& naming);

struct CodePlace {
  ModuleNames* module = nullptr;  // null if it is in none
  std::uint64_t address = 0;
};

// For each frame of a stack, leaf first: the function that its caller has called, if the code is shared and that is
// known. Else null.
std::vector<const SourceFrame*> tell_apart(std::span<const CodePlace> stack);

}  // namespace sampler::symbols
