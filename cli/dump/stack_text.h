#pragma once

#include "cli/dump/dump.h"

namespace sampler::cli {

struct StackStyle {
  bool folds_wait = true;         // the kernel's and the C library's part of it is one line
  bool shows_compilation = true;  // numbers, tiers and inlining, in which equal stacks may differ
  bool shortens = false;          // long names
};

// A line for each function.
std::string stack_text(const Waiter& waiter, const Dump& dump, StackStyle style);

}  // namespace sampler::cli
