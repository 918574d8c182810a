#include "unwind/x86_64/generated_frames.h"

#include "symbols/byte_reader.h"

namespace sampler::unwind {
namespace {

using Flow = Effect::Flow;

constexpr int longest_way_out = 64;

InstructionDecoder& decoder() {
  thread_local InstructionDecoder kept;
  return kept;
}

}  // namespace

FrameShape shape_from_prologue(attach::Bytes function, std::uint64_t offset, const FrameShape& at_start) {
  FrameShape shape = at_start;
  std::uint64_t at = 0;
  for (int count = 0; count < longest_way_out; ++count) {
    const auto effect = decoder().decode(symbols::slice(function, at), at, shape);
    if (!effect || effect->end > offset) break;
    const bool is_early_exit = effect->flow == Flow::branch && shape == at_start;
    if (effect->flow != Flow::next && effect->flow != Flow::padding && !is_early_exit) break;
    shape = effect->after;
    at = effect->end;
  }
  return shape;
}

bool has_frame_pointer(const FrameShape& shape) { return shape.fp == shape.callee_saved[0]; }

std::optional<symbols::FrameRule> generated_rule(FrameShape shape) {
  if (has_frame_pointer(shape)) shape.sp.reset();
  shape.is_outermost = false;
  return shape.rule();
}

std::optional<symbols::FrameRule> stub_rule(attach::Bytes code) {
  // Any distance will do that leaves room to pop.
  constexpr std::int32_t start = 1024;
  FrameShape shape = {start};
  std::uint64_t at = 0;
  for (int count = 0; count < longest_way_out; ++count) {
    const auto effect = decoder().decode(symbols::slice(code, at), at, shape);
    if (!effect || effect->flow == Flow::call) break;
    shape = effect->after;
    const bool stays = effect->flow == Flow::jump && effect->target < code.size();
    at = stays ? effect->target.value_or(0) : effect->end;
    if (stays || effect->flow == Flow::next || effect->flow == Flow::padding || effect->flow == Flow::branch)
      continue;
    if (!shape.sp || *shape.sp > start || shape.callee_saved != FrameShape().callee_saved) break;
    return FrameShape{start - *shape.sp + FrameShape::at_entry}.rule();
  }
  return std::nullopt;
}

}  // namespace sampler::unwind
