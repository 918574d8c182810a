#include "unwind/go_code.h"

// A walk does not cross from one of Go's stacks to another on this CPU.
namespace sampler::unwind {

GoPrologue read_go_prologue(attach::Bytes /*function*/, std::uint64_t /*offset*/) { return {}; }

std::vector<std::uint64_t> find_go_calls(const symbols::Module& /*module*/, symbols::AddressRange /*range*/,
                                         std::uint64_t /*callee*/, std::optional<std::uint64_t> /*closure*/) {
  return {};
}

std::optional<std::uint64_t> saved_goroutine_offset(attach::Bytes /*asmcgocall*/) { return std::nullopt; }

}  // namespace sampler::unwind
