#pragma once

#include "unwind/runtimes/go/wait_sites.h"

namespace sampler::unwind::go {

struct Waiter {
  const Goroutine& goroutine;
  const WaitSite& site;
  attach::Bytes stack;
  RuntimeWait& wait;
};

// Reads what goroutines wait for, many at a time.
class WaitObjects {
 public:
  WaitObjects(const attach::Process& process, const Layout& layout) : process_(process), layout_(layout) {}

  // Adds to each wait what its object shows. A pointer that fails its check adds nothing.
  void describe(std::span<const Waiter> waiters);

 private:
  void describe_semaphores(std::span<const Waiter> waiters);
  void describe_conds(std::span<const Waiter> waiters);
  void describe_descriptors(std::span<const Waiter> waiters);
  void describe_channels(std::span<const Waiter> waiters);
  const std::string& channel_of(std::uint64_t element_type);

  const attach::Process& process_;
  const Layout& layout_;
  std::map<std::uint64_t, std::string> channel_types_;
};

}  // namespace sampler::unwind::go
