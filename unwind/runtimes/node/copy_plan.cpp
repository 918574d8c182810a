// What the kernel is to copy for a `FrameReader`.
#include "unwind/runtimes/node/frame_reader.h"

namespace sampler::unwind::node {

attach::CopyPlan FrameReader::copy_plan() const {
  enum : std::uint8_t { shared_pointer = first_own_kind, shared_info, page_field, heap_pointer };
  const auto has_object = [](std::uint64_t field) { return decltype(CopyLink::only_if){field, 7, 1}; };
  constexpr std::uint64_t function = 0 - function_slot;
  constexpr std::uint64_t untag = UINT64_MAX;
  std::vector<CopyLink> links = {
      {.from = copy_stack_frame,
       .to = shared_pointer,
       .field = function,
       .offset = untag + layout_.function_shared,
       .size = 8,
       .only_if = has_object(function)},
      {.from = shared_pointer, .to = shared_info, .offset = untag, .size = shared_size, .only_if = has_object(0)},
      {.from = shared_info,
       .to = copy_leaf,
       .field = layout_.shared.script,
       .offset = untag + layout_.script.id,
       .size = 8,
       .only_if = has_object(layout_.shared.script)}};
  if (const auto& counter = layout_.collections) {
    const std::uint64_t first = counter->to_heap[1] != 0 ? page_field : heap_pointer;
    links.insert(links.end(), {{.from = shared_pointer,
                                .to = first,
                                .field = attach::own_address,
                                .tag_bits = ~counter->page_mask,
                                .offset = counter->to_heap[0],
                                .size = 8,
                                .only_if = has_object(0)},
                               {.from = page_field, .to = heap_pointer, .offset = counter->to_heap[1], .size = 8},
                               {.from = heap_pointer, .to = copy_leaf, .offset = counter->offset, .size = 4}});
  }
  return {std::move(links)};
}

}  // namespace sampler::unwind::node
