#pragma once

#include <cstdint>
#include <optional>

#include "attach/base/file_bytes.h"
#include "attach/target/registers.h"
#include "unwind/frame.h"
#include "unwind/stack_reader.h"

namespace sampler::unwind {

// A number, or why it cannot be had.
struct Value {
  std::uint64_t number = 0;
  std::optional<WalkEnd> failure;

  static Value or_else(std::optional<std::uint64_t> number, WalkEnd failure) {
    return number ? Value{*number} : Value{0, failure};
  }
};

// Runs a DWARF expression of an unwind rule. A register's rule starts with the CFA as `first`.
Value evaluate(attach::Bytes expression, std::optional<std::uint64_t> first, const attach::Registers& registers,
               StackReader& stack);

}  // namespace sampler::unwind
