#pragma once

#include "unwind/runtimes/mono/exports.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::mono {

// The SGen collector, through the counters behind GC.CollectionCount. The runtime is often stripped, so its
// collecting functions are known by their use of those counters. Its generations are 0 and 1.
class Collector {
 public:
  Collector(const attach::Process& process, const symbols::MappedCode& runtime);

  bool is_known() const { return counters_ != 0; }
  void read_counters();
  void add_to(RuntimeReport& report);

  // Of the collection that these frames of the runtime, leaf first, are part of.
  std::optional<int> generation_in(std::span<const Frame> frames);

 private:
  enum class Role : std::uint8_t { none, collects, counts_minor };
  struct Counters {
    std::array<std::uint32_t, 2> counts;
    std::array<std::uint64_t, 2> times;  // in units of 100 ns
  };

  Role role_at(std::uint64_t offset);

  const attach::Process& process_;
  symbols::MappedCode runtime_;
  std::uint64_t counters_ = 0;
  std::optional<Counters> reported_;
  Counters latest_{};
  attach::Time reported_at_;
  std::unordered_map<std::uint64_t, Role> roles_;  // by offset, and so by the start of a function too
};

}  // namespace sampler::unwind::mono
