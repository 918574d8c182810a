#include "unwind/runtimes/node/deoptimiser.h"

#include "attach/base/byte_reader.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::node {
namespace {

// The builtins lie together from the start of a page on, and have no unwind tables.
std::uint64_t first_builtin(symbols::Module& engine, std::uint64_t builtin) {
  constexpr std::uint64_t step = 128;
  constexpr std::uint64_t page = 4096;
  while (builtin > step && !engine.unwind_range(builtin)) builtin -= step;
  const std::uint64_t start = (builtin + page - 1) / page * page;
  // On x86-64 a page with one `int3` comes before them.
  return attach::ByteReader(engine.code_at(start)).byte() == 0xcc ? start + page : start;
}

}  // namespace

// The record begins with its isolate and the function. Further on it has the caller's sp, fp and pc, two more
// words, and the optimised frame's fp.
Deoptimisation read_deoptimisation(const attach::CapturedThread& thread, std::uint64_t sp,
                                   std::uint64_t pushed_at) {
  constexpr std::uint64_t most_padding = 16;
  const auto is_on_stack = [&](std::uint64_t address) { return address - thread.sp < thread.stack.size(); };
  if (pushed_at - sp > 32) return {};
  const auto words =
      value_at<std::array<std::uint64_t, 32>>(thread.process, word_in(thread.stack, pushed_at - thread.sp));
  for (std::size_t at = 2; at + 5 < words.size(); ++at) {
    const Deoptimisation found = {sp, words[at + 5], words[1], words[at], words[at + 1], words[at + 2]};
    if (found.callers_sp - (pushed_at + 8) <= most_padding && found.callers_fp >= found.callers_sp &&
        is_on_stack(found.callers_fp) && found.fp < found.callers_sp && is_on_stack(found.fp))
      return found;
  }
  return {};
}

void DeoptimiserFinder::follow(symbols::Module& engine, std::uint64_t some_builtin,
                               const symbols::AddressSpace& space) {
  if (some_builtin == 0) return;
  if (first_builtin_ == 0) first_builtin_ = first_builtin(engine, some_builtin);
  std::size_t count = 0;
  for (const symbols::MappedCode& code : space.code()) {
    if (code.module == &engine && code.contains(code.bias + first_builtin_) && count < starts_.size())
      starts_[count++] = code.bias + first_builtin_;
  }
}

Deoptimisation DeoptimiserFinder::find(const attach::CapturedThread& thread) const {
  constexpr std::size_t deepest = 16U << 10;
  constexpr std::uint64_t size = 2048;  // of both builtins
  const std::array<std::uint64_t, 2> starts = {starts_[0], starts_[1]};
  int tries_left = 4;
  for (std::uint64_t at = (0 - thread.sp) % 8; at < std::min(thread.stack.size(), deepest) && tries_left > 0;
       at += 8) {
    const std::uint64_t pc = attach::reg::without_signature(word_in(thread.stack, at));
    if (std::ranges::none_of(starts, [&](std::uint64_t start) { return start != 0 && pc - start < size; }))
      continue;
    --tries_left;
    if (const Deoptimisation found = deoptimisation_above(thread, at); found.sp != 0) return found;
  }
  return {};
}

}  // namespace sampler::unwind::node
