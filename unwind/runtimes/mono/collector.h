#pragma once

#include "unwind/runtimes/mono/exports.h"
#include "unwind/runtimes/no_code_freed_since.h"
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

  // Since when there has been no collection, and no major one, as of now. It takes one to free a dynamic method,
  // and a major one to unload a domain. These work for the Boehm collector too.
  struct Quiet {
    attach::Time of_any;
    attach::Time of_major;
  };
  Quiet look();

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
  std::uint64_t boehms_counter_ = 0;
  NoCodeFreedSince of_any_;
  NoCodeFreedSince of_major_;
  std::optional<Counters> reported_;
  Counters latest_{};
  attach::Time reported_at_;
  std::unordered_map<std::uint64_t, Role> roles_;  // by offset, and so by the start of a function too
};

}  // namespace sampler::unwind::mono
