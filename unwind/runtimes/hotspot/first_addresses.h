#pragma once

#include "unwind/runtimes/waits.h"

namespace sampler::unwind::hotspot {

// A deadlock is believed only if a second reading has the same addresses, and a collector may move its locks
// meanwhile. So a wait that a collection has changed in nothing else keeps the address that it had first.
class FirstAddresses {
 public:
  // `waiter` is the id of a thread or of a task, and one object serves only one of the two.
  void keep(std::uint64_t waiter, std::optional<std::uint64_t> epoch, std::optional<RuntimeWait>& wait) {
    if (!wait || (!wait->holder_thread && !wait->holder_task)) return;
    const First& first = firsts_.try_emplace(waiter, First{*wait, epoch}).first->second;
    RuntimeWait unmoved = *wait;
    unmoved.address = first.wait.address;
    if (epoch != first.epoch && unmoved == first.wait) wait = unmoved;
  }

 private:
  struct First {
    RuntimeWait wait;
    std::optional<std::uint64_t> epoch;
  };

  std::map<std::uint64_t, First> firsts_;
};

}  // namespace sampler::unwind::hotspot
