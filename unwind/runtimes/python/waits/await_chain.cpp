#include "unwind/runtimes/python/waits/await_chain.h"

#include <set>

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {
namespace {

constexpr std::size_t most_awaits = 20'000;
constexpr std::uint64_t frame_stack_top = 64;

// `PyFrameState`. Lower ones are for a generator that yields a value or has not started, and higher ones are for
// one that has ended.
constexpr std::int8_t suspended_state = -1;
constexpr std::int8_t executing_state = 0;

// Cython's types have the same names. Only CPython's end in a frame, whose slots are their items.
bool has_frame(const Heap::Type& type) {
  const std::string& name = type.native_name;
  return type.has_items && (name == "coroutine" || name == "generator" || name == "async_generator");
}

bool wraps_awaitable(std::string_view type) {
  return type == "coroutine_wrapper" || type == "async_generator_asend" || type == "async_generator_athrow" ||
         type == "anext_awaitable";
}

// A `RESUME` follows each yield, and its argument says which kind that was.
bool delegates(Heap& heap, std::string_view type, const LiveFrame& frame) {
  constexpr unsigned after_yield_from = 2;
  if (heap.layout.generator.marks_delegation || type == "coroutine") return true;
  return attach::ByteReader(heap.bytes(frame.instruction, 4), 3).byte() >= after_yield_from;
}

}  // namespace

AwaitChain follow_awaits(Heap& heap, const LiveFrames& reader, std::uint64_t coroutine) {
  const auto& offsets = heap.layout.generator;
  AwaitChain chain;
  std::set<std::uint64_t> seen;
  for (std::uint64_t object = coroutine; seen.size() < most_awaits && seen.insert(object).second;) {
    const std::string& type = heap.type_of(object).native_name;
    if (wraps_awaitable(type)) {
      object = heap.word(object + first_field);
      continue;
    }
    chain.is_whole = type == "_asyncio.FutureIter";
    if (!has_frame(heap.type_of(object))) break;
    const std::vector<std::uint8_t> copy = heap.bytes(object, offsets.frame + frame_slots);
    const auto state = attach::ByteReader(copy, offsets.state).read<std::int8_t>();
    if (copy.size() < offsets.frame + frame_slots || state > executing_state) break;
    const LiveFrame frame = reader.parse(object + offsets.frame, attach::slice(copy, offsets.frame));
    chain.frames.push_back(frame);
    chain.is_running = state == executing_state;
    chain.is_whole = !chain.is_running && (state != suspended_state || !delegates(heap, type, frame));
    if (chain.is_running || chain.is_whole) break;
    const std::uint64_t top = attach::ByteReader(copy, offsets.frame + frame_stack_top).read<std::uint32_t>();
    object = heap.word(frame.address + frame_slots + 8 * (top - 1));
  }
  std::ranges::reverse(chain.frames);
  return chain;
}

}  // namespace sampler::unwind::python
