#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "symbols/module.h"

// Linkers and compilers keep one copy of functions whose code is the same. An address in it does not tell which of
// them runs, but the caller's debug information may.
namespace sampler::symbols {

// Both are names for people.
struct CallSite {
  std::string caller;
  std::string callee;
};

// What a module that can tell of such code is too.
class MergedFunctions {
 public:
  virtual ~MergedFunctions() = default;

  // The names of those that have the code at `address`; none unless there are several. Aliases count as one.
  virtual std::span<const SourceFrame> functions_at(std::uint64_t address) = 0;

  // The direct call whose last byte is at `address`.
  virtual std::optional<CallSite> call_at(std::uint64_t address) = 0;
};

// "alpha or beta [shared code]", unless only one name is at `address`.
std::optional<std::string> shared_name(Module& module, std::uint64_t address);

bool is_shared(const Naming& naming);

struct CodePlace {
  Module* module = nullptr;  // null if it is in none
  std::uint64_t address = 0;
};

// For each frame of a stack, leaf first: the function that its caller has called, if the code is shared and that is
// known. Else null.
std::vector<const SourceFrame*> tell_apart(std::span<const CodePlace> stack);

}  // namespace sampler::symbols
