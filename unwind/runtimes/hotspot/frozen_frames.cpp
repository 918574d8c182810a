// The part of `Stepper` for the frames of a virtual thread that are on the heap.
#include "unwind/runtimes/hotspot/stepper.h"

namespace sampler::unwind::hotspot {

// They are as on a stack, but what pointed into the stack now counts words: a saved rbp from its own slot, and the
// rest from their frame's rbp.
bool Stepper::add_chunk(std::span<const std::uint64_t> words, attach::Time time, Frames& frames) {
  constexpr std::uint64_t locals_slot = 56;
  const auto word = [&](std::uint64_t index) { return index < words.size() ? words[index] : 0; };
  std::uint64_t sp = 2;
  std::uint64_t own_sp = sp;  // before an interpreted callee extended the frame
  for (;;) {
    std::uint64_t pc = word(sp - 1);
    const std::uint64_t callees_sp = sp;
    if (cache_.codelet_at(pc) != nullptr) {
      const std::uint64_t fp = sp - 2 + word(sp - 2);
      const auto method = methods_.find(word(fp - method_slot / 8));
      if (!method || fp < sp || fp >= words.size()) return false;
      frames.push_back(interpreted_frame(method, word(fp - layout_.bytecode_slot() / 8), time));
      if (fp + word(fp - locals_slot / 8) + 1 >= words.size()) return true;
      own_sp = fp + word(fp - callers_sp_slot / 8);
      sp = fp + 2;
    } else {
      Blob* blob = cache_.find(pc);
      if (blob == nullptr || blob->frame_size <= 0 || time < blob->since) return false;
      if (std::ranges::count(blob->deopt_handlers, pc) > 0)
        pc = word(own_sp + static_cast<std::uint64_t>(blob->original_pc / 8));
      if (!blob->contains(pc)) return false;
      if (blob->method) add_compiled(*blob, pc, {time}, frames);
      own_sp = sp = own_sp + static_cast<std::uint64_t>(blob->frame_size / 8);
      if (sp + 2 >= words.size()) return true;
    }
    if (sp <= callees_sp) return false;
  }
}

bool Stepper::add_frozen(std::span<const std::uint64_t> chunks, attach::Time time, Frames& frames) {
  const std::size_t thawed = frames.size();
  while (!chunks.empty()) {
    if (chunks[0] >= chunks.size() || !add_chunk(chunks.subspan(1, chunks[0]), time, frames)) return false;
    chunks = chunks.subspan(1 + chunks[0]);
  }
  return frames.size() > thawed && context_.modules.jit().method_at(frames.back().offset).frames.back().name ==
                                       "jdk.internal.vm.Continuation.enter";
}

}  // namespace sampler::unwind::hotspot
