#pragma once

#include <cstdint>
#include <vector>

#include "attach/base/file_bytes.h"
#include "attach/target/registers.h"

namespace sampler::symbols {

// Where one of the caller's values is to be found. The CFA is the caller's sp at the call.
struct ValueRule {
  enum class Kind : std::uint8_t {
    undefined,
    at_cfa,         // in memory, at the CFA plus `offset`
    is_cfa,         // the CFA plus `offset`
    is_register,    // register `source` plus `offset`
    at_expression,  // in memory, at the result of `expression`
    is_expression,
  };

  Kind kind = Kind::undefined;
  std::uint16_t source = 0;
  std::int64_t offset = 0;
  attach::Bytes expression;  // lives as long as its module
};

struct SavedRegister {
  std::uint8_t number = 0;
  ValueRule rule;
};

// How to get from one instruction to its caller's registers.
struct FrameRule {
  ValueRule cfa;
  ValueRule return_address;                             // undefined in the outermost frame
  std::vector<SavedRegister> saved;                     // those that do not hold the caller's value now
  bool is_signal_frame = false;                         // the caller made no call: it was interrupted
  std::uint64_t preserved = attach::reg::callee_saved;  // by a call
};

}  // namespace sampler::symbols
