#include "unwind/runtimes/hotspot/chunks.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {

std::optional<Chunks> Chunks::find(Heap& heap) {
  const Class* thread = heap.classes().well_known("java.lang.VirtualThread");
  const Class* continuation = heap.classes().well_known("jdk.internal.vm.Continuation");
  const Class* chunk = heap.classes().well_known("jdk.internal.vm.StackChunk");
  if (thread == nullptr || thread->super == nullptr || continuation == nullptr || chunk == nullptr)
    return std::nullopt;
  Chunks chunks(heap);
  chunks.continuation_ = thread->offset_of("cont");
  chunks.carried_ = thread->super->offset_of("cont");
  chunks.tail_ = continuation->offset_of("tail");
  chunks.parent_ = chunk->offset_of("parent");
  chunks.size_ = chunk->offset_of("size");
  chunks.sp_ = chunk->offset_of("sp");
  chunks.bottom_ = chunk->offset_of("bottom");
  chunks.arguments_ = chunk->offset_of("argsize");
  chunks.stack_ = chunk->instance_size();
  const bool is_whole = std::min({chunks.continuation_, chunks.carried_, chunks.tail_, chunks.parent_, chunks.size_,
                                  chunks.sp_, chunks.bottom_ + chunks.arguments_}) != 0;
  return is_whole ? std::optional(chunks) : std::nullopt;
}

std::optional<std::size_t> Chunks::copy_continuation(std::uint64_t continuation,
                                                     std::span<std::uint64_t> room) const {
  constexpr int most_chunks = 256;
  constexpr std::uint32_t below_sp = 2;
  if (continuation == 0) return std::nullopt;
  std::size_t used = 0;
  std::uint64_t chunk = references_.in_field(continuation + tail_);
  for (int count = 0; chunk != 0; chunk = references_.in_field(chunk + parent_)) {
    const auto header = process_.read_value<std::array<std::uint8_t, 64>>(chunk);
    if (!header || ++count > most_chunks) return std::nullopt;
    const auto number = [&](std::uint32_t offset) {
      return attach::ByteReader(*header, offset).read<std::uint32_t>();
    };
    const std::uint32_t sp = number(sp_);
    const std::uint32_t bottom = bottom_ != 0 ? number(bottom_) : number(size_) - number(arguments_);
    if (sp >= bottom) continue;
    const std::size_t size = std::size_t{bottom} - sp + below_sp;
    if (sp < below_sp || bottom > number(size_) || size >= room.size() - used) return std::nullopt;
    room[used] = size;
    const std::uint64_t start = chunk + stack_ + 8 * std::uint64_t{sp - below_sp};
    if (process_.read_memory(start, {reinterpret_cast<std::uint8_t*>(&room[used + 1]), 8 * size}) != 8 * size)
      return std::nullopt;
    used += 1 + size;
  }
  return used;
}

}  // namespace sampler::unwind::hotspot
