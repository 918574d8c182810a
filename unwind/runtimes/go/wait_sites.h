#pragma once

#include "unwind/runtimes/go/parked_stacks.h"

namespace sampler::unwind::go {

// What a goroutine waits for, as far as its wait reason and its frames tell.
struct WaitSite {
  // What leads to the object.
  enum class Lead : std::uint8_t { nothing, semaphore_sudog, cond, poll_desc, channel_sudogs };

  RuntimeWait::Kind kind = RuntimeWait::Kind::lock;
  std::string_view object;
  Lead lead = Lead::nothing;
  symbols::AddressRange slots;         // of the stack, counted from sp; one of them points to that
  std::uint64_t semaphore_offset = 0;  // in the object
};

std::optional<WaitSite> find_wait_site(std::string_view reason, const ParkedStack& stack);

}  // namespace sampler::unwind::go
