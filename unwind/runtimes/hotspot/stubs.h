#pragma once

#include <vector>

#include "symbols/address_range.h"
#include "unwind/runtimes/hotspot/layout.h"

namespace sampler::unwind::hotspot {

// A routine that the VM generates once and never frees: an intrinsic such as SHA-512, or an array copy.
struct Stub : symbols::AddressRange {
  std::string name;
  std::uint64_t frame_complete = UINT64_MAX;  // from where on it has made a frame with rbp, if it does
};

// The VM's list of them, which it does not publish.
class Stubs {
 public:
  Stubs(const attach::Process& process, const Layout& layout) : process_(process), layout_(layout) {}

  // Reads what has been added. The compiler's stubs come some time after the VM's start.
  void catch_up();

  const Stub* find(std::uint64_t pc) const { return symbols::find_holder(stubs_, pc); }

  // Where the last thawed frame of a virtual thread returns to; 0 if there is no such stub.
  std::uint64_t return_barrier() const { return return_barrier_; }

 private:
  std::uint64_t find_list() const;

  const attach::Process& process_;
  const Layout& layout_;
  std::optional<std::uint64_t> list_;  // the address of the variable; 0 if it was not found
  std::uint64_t head_ = 0;             // as of the last reading that was whole
  std::vector<Stub> stubs_;
  std::uint64_t return_barrier_ = 0;
};

}  // namespace sampler::unwind::hotspot
