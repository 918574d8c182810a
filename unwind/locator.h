#pragma once

#include "symbols/address_space.h"
#include "unwind/rule_cache.h"

namespace sampler::unwind {

// An address of the process, and what is known of the code there.
struct Location {
  const symbols::MappedCode* code = nullptr;
  std::uint64_t offset = 0;
  const Place* place = nullptr;  // null for code from no file

  Frame frame() const { return {code->module->id(), offset}; }
};

// Answers a walk's questions about the addresses of one process.
struct Locator {
  const symbols::AddressSpace& space;
  RuleCache& cache;

  Location locate(std::uint64_t address) const;

  // What it means to find `address` on a stack. `call` is the location before it.
  Place::Return judge_return(const Location& call, std::uint64_t address) const;

  // The frame that `address` returns to. Its `code` is null if that is no return address.
  Location locate_return(std::uint64_t address) const;
};

// Whether a call through a register or memory ends at `address`, which lies in a file.
bool follows_indirect_call(const symbols::MappedCode& code, std::uint64_t address);

// Where the call that ends at `address` went, if it is a direct one.
std::optional<std::uint64_t> direct_callee(const symbols::AddressSpace& space, std::uint64_t address);

}  // namespace sampler::unwind
