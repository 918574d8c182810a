#pragma once

#include <map>

#include "unwind/runtimes/hotspot/layout.h"

namespace sampler::unwind::hotspot {

// Where the VM has the counters that `jstat` shows. With -XX:-UsePerfData there are none.
class Counters {
 public:
  Counters(const attach::Process& process, const Layout& layout) : process_(process), layout_(layout) {}

  // The VM adds them as it starts. False if there are as many as at the last call.
  bool catch_up();

  // 0 if there is none of that name.
  std::uint64_t address_of(const std::string& name) const;
  // Collector 0 is that of the young generation; 1 and 2 are for full collections and concurrent cycles.
  std::uint64_t of_collector(int number, const std::string& name) const {
    return address_of("sun.gc.collector." + std::to_string(number) + "." + name);
  }

 private:
  const attach::Process& process_;
  const Layout& layout_;
  std::uint32_t count_ = 0;
  std::map<std::string, std::uint64_t> addresses_;
};

}  // namespace sampler::unwind::hotspot
