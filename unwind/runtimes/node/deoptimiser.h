#pragma once

#include <array>
#include <atomic>

#include "attach/target/capture_reader.h"
#include "symbols/address_space.h"

namespace sampler::unwind::node {

// V8 takes an optimised frame off the stack before it makes the frames that replace it. Only its deoptimiser's own
// record then leads to the caller.
struct Deoptimisation {
  std::uint64_t sp = 0;  // of the builtin that has called the deoptimiser
  std::uint64_t fp = 0;  // that the optimised frame had
  std::uint64_t function = 0;
  std::uint64_t callers_sp = 0;
  std::uint64_t callers_fp = 0;
  std::uint64_t callers_pc = 0;
};

// All 0 unless the builtin, whose sp is `sp`, has pushed the address of such a record at `pushed_at`.
Deoptimisation read_deoptimisation(const attach::CapturedThread& thread, std::uint64_t sp, std::uint64_t pushed_at);

// Likewise, if the builtin's return address is at this offset in the copy of the stack. Each CPU has its own.
Deoptimisation deoptimisation_above(const attach::CapturedThread& thread, std::uint64_t at);

// The two builtins that call the deoptimiser come first of all.
class DeoptimiserFinder {
 public:
  // Notes where those are, which V8 may map a second time. `some_builtin` is an offset in the engine's file, or 0
  // if none is known yet. It may be called while another thread finds.
  void follow(symbols::Module& engine, std::uint64_t some_builtin, const symbols::AddressSpace& space);

  // All 0 unless the thread is in the deoptimiser. It allocates nothing.
  Deoptimisation find(const attach::CapturedThread& thread) const;

 private:
  std::uint64_t first_builtin_ = 0;  // in the engine's file
  std::array<std::atomic<std::uint64_t>, 2> starts_{};
};

}  // namespace sampler::unwind::node
