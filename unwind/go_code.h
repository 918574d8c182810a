#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "symbols/module.h"

// What Go's tables leave out, and its instructions tell. One file for each CPU has all of this.
namespace sampler::unwind {

struct GoPrologue {
  std::vector<symbols::SavedRegister> saved;
  bool sets_frame_pointer = false;
};

// What of it has run when `function` is at `offset`. Nothing unless it saves the frame pointer.
GoPrologue read_go_prologue(attach::Bytes function, std::uint64_t offset = UINT64_MAX);

// The return address of each direct call of `callee` from `range`. With a `closure`, only of those that pass it.
std::vector<std::uint64_t> find_go_calls(const symbols::Module& module, symbols::AddressRange range,
                                         std::uint64_t callee, std::optional<std::uint64_t> closure);

// How far above sp `runtime.asmcgocall` keeps the goroutine while C code runs. The word below that is how much of
// its stack the goroutine uses; or, if the call came from the system stack and there is none, the sp before.
std::optional<std::uint64_t> saved_goroutine_offset(attach::Bytes asmcgocall);

// Where a goroutine's record has the end of its stack. The runtime's C code relies on this too.
constexpr std::uint64_t goroutine_stack_end = 8;

}  // namespace sampler::unwind
