#include "unwind/runtimes/node/deoptimiser.h"

#include "unwind/runtimes/node/engine_functions.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::node {

// The record begins with its isolate and the function. Further on it has the caller's sp, fp and pc, two more
// words, and the optimised frame's fp.
Deoptimisation read_deoptimisation(const attach::CapturedThread& thread, std::uint64_t sp,
                                   std::uint64_t pushed_at) {
  const auto is_on_stack = [&](std::uint64_t address) { return address - thread.sp < thread.stack.size(); };
  if (pushed_at - sp > 32) return {};
  const auto words =
      value_at<std::array<std::uint64_t, 32>>(thread.process, word_in(thread.stack, pushed_at - thread.sp));
  for (std::size_t at = 2; at + 5 < words.size(); ++at) {
    const Deoptimisation found = {sp, words[at + 5], words[1], words[at], words[at + 1], words[at + 2]};
    if (found.callers_sp == pushed_at + 8 && found.callers_fp >= found.callers_sp &&
        is_on_stack(found.callers_fp) && found.fp < found.callers_sp && is_on_stack(found.fp))
      return found;
  }
  return {};
}

void DeoptimiserFinder::follow(symbols::Module& engine, const symbols::AddressSpace& space) {
  if (!builtins_) {
    builtins_.emplace();
    const auto eager = find_function(engine, "Builtins_DeoptimizationEntry_Eager");
    const auto lazy = find_function(engine, "Builtins_DeoptimizationEntry_Lazy");
    if (eager && lazy && eager->start < lazy->start) builtins_ = {eager->start, 2 * lazy->start - eager->start};
    size_ = builtins_->end - builtins_->start;
  }
  std::size_t count = 0;
  for (const symbols::MappedCode& code : space.code()) {
    if (code.module == &engine && code.contains(code.bias + builtins_->start) && count < starts_.size())
      starts_[count++] = code.bias + builtins_->start;
  }
}

// The builtin pushes the record's address, aligns its stack, and saves its old sp there.
Deoptimisation DeoptimiserFinder::find(const attach::CapturedThread& thread) const {
  constexpr std::size_t deepest = 16U << 10;
  const std::uint64_t size = size_;
  const std::array<std::uint64_t, 2> starts = {starts_[0], starts_[1]};
  int tries_left = 4;
  for (std::uint64_t at = (0 - thread.sp) % 8; at < std::min(thread.stack.size(), deepest) && tries_left > 0;
       at += 8) {
    const std::uint64_t pc = word_in(thread.stack, at);
    if (std::ranges::none_of(starts, [&](std::uint64_t start) { return start != 0 && pc - start < size; }))
      continue;
    --tries_left;
    if (const Deoptimisation found = read_deoptimisation(thread, thread.sp + at + 8, word_in(thread.stack, at + 8));
        found.sp != 0)
      return found;
  }
  return {};
}

}  // namespace sampler::unwind::node
