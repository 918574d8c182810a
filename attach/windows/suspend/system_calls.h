#pragma once

#include <cstdint>
#include <string_view>

namespace sampler::attach {

struct SystemCall {
  std::string_view name;
  bool only_waits = true;  // else a thread in it may be at work
};

// The call that may block a thread at `pc`; null if there is none. Its stub is at one address in every process.
const SystemCall* blocking_call_at(std::uint64_t pc);

}  // namespace sampler::attach
