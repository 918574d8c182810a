#pragma once

#include "unwind/runtimes/hotspot/code_cache.h"

namespace sampler::unwind::hotspot {

// Tells which inlined methods are running at a place in a compiled one.
class Scopes {
 public:
  using Sources = std::vector<symbols::SourceFrame>;  // the innermost first

  Scopes(const attach::Process& process, const Layout& layout, Methods& methods)
      : process_(process), layout_(layout), methods_(methods) {}

  // None if an inlined method may have been unloaded since `time`, or the records have been freed.
  std::optional<Sources> at(const Blob& blob, std::uint64_t pc, bool is_return_address, attach::Time time);

 private:
  using Points = std::span<const Blob::Point>;

  Sources read(const Blob& blob, std::uint32_t scope);
  Sources unreadable();
  Sources common_to(const Blob& blob, Points points);
  bool has_poll(Points points) const;
  Points poll_after_loop(const Blob& blob, std::uint64_t end);
  Points points_of_loop(const Blob& blob, std::uint64_t pc);

  const attach::Process& process_;
  const Layout& layout_;
  Methods& methods_;
  attach::Time since_;  // the latest of the methods that this call of `at` has read
};

}  // namespace sampler::unwind::hotspot
