#pragma once

#include <array>

#include "unwind/runtimes/hotspot/heap_layout.h"

namespace sampler::unwind::hotspot {

// Turns references into addresses, as the collector's barrier would. 0 is null, or not known. It allocates nothing
// and has no state, so any thread may call it.
class References {
 public:
  References(const attach::Process& process, const HeapLayout& layout) : process_(process), layout_(layout) {}

  // From what a field or an array holds.
  std::uint64_t follow(std::uint64_t reference) const;
  std::uint64_t in_field(std::uint64_t address) const;

  // From the VM's own storage, where references are never compressed. A handle points to one of those.
  std::uint64_t follow_wide(std::uint64_t reference) const;
  std::uint64_t in_word(std::uint64_t address) const;
  std::uint64_t in_handle(std::uint64_t address) const;

  // A reference on a stack has no colour to tell ZGC's moves by. One of these is its object.
  std::array<std::uint64_t, 3> meanings_on_stack(std::uint64_t reference) const;

  // Addresses are good for as long as this stays the same. None while the collector has paused the program.
  std::optional<std::uint64_t> epoch() const;

 private:
  std::uint64_t forwarding_of(std::uint64_t table, std::uint64_t address) const;
  std::uint64_t forwarded(std::uint64_t table, std::uint64_t address) const;
  std::uint64_t forwarded_in_page(std::uint64_t address) const;
  std::uint64_t follow_generational(std::uint64_t reference) const;

  const attach::Process& process_;
  HeapLayout layout_;
};

}  // namespace sampler::unwind::hotspot
