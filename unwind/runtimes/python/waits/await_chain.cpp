#include "unwind/runtimes/python/waits/await_chain.h"

#include <set>

#include "unwind/runtimes/python/frame_memory.h"

namespace sampler::unwind::python {
namespace {

constexpr std::size_t most_awaits = 20'000;

// What a generator or a coroutine is doing.
struct Step {
  LiveFrame frame;
  bool is_running = false;
  std::optional<std::uint64_t> awaited;  // none if it has not started, or yields a value
};

bool is_generator(std::string_view type) {
  return type == "coroutine" || type == "generator" || type == "async_generator";
}

bool wraps_awaitable(std::string_view type) {
  return type == "coroutine_wrapper" || type == "async_generator_asend" || type == "async_generator_athrow" ||
         type == "anext_awaitable";
}

// Before 3.11. One that awaits is about to repeat its `YIELD_FROM`.
std::optional<Step> step_of_frame_object(Heap& heap, const LiveFrames& reader, std::uint64_t generator) {
  constexpr std::uint64_t operands_in_frame = 64;
  constexpr std::uint64_t instructions_in_code = 48;
  constexpr std::uint64_t content_of_bytes = 32;
  constexpr unsigned yield_from = 72;
  const Layout& layout = heap.frame_layout;
  const std::uint64_t address = heap.field(generator, heap.layout.generator.frame);
  const std::vector<std::uint8_t> copy = heap.bytes(address, layout.frame.size);
  if (!heap.is_a(address, "frame") || copy.size() < layout.frame.size) return std::nullopt;
  Step step = {reader.parse(address, copy), is_running(copy, layout)};
  if (step.is_running || step.frame.place < step.frame.code) return step;
  const std::uint64_t instruction =
      heap.field(step.frame.code, instructions_in_code) + content_of_bytes + step.frame.place - step.frame.code;
  if (attach::ByteReader(heap.bytes(instruction + 2, 1)).byte() != yield_from) return step;
  const std::uint64_t top = word_in(copy, heap.layout.frame.top);
  step.awaited =
      heap.word((layout.minor < 10 ? top : word_in(copy, operands_in_frame) + 8 * (top & UINT32_MAX)) - 8);
  return step;
}

// Before 3.13, only the argument of the `RESUME` that follows each yield says which kind that was.
bool delegates(Heap& heap, std::string_view type, const LiveFrame& frame) {
  constexpr unsigned after_yield_from = 2;
  if (heap.frame_layout.minor >= 13 || type == "coroutine") return true;
  return attach::ByteReader(heap.bytes(frame.place, 4), 3).byte() >= after_yield_from;
}

// Cython's types have the same names. Only CPython's end in a frame, whose slots are their items.
std::optional<Step> step_of_inner_frame(Heap& heap, const LiveFrames& reader, std::uint64_t generator) {
  const auto& offsets = heap.layout.generator;
  const Heap::Type& type = heap.type_of(generator);
  const std::uint64_t fields = heap.frame_layout.fields_of(generator);
  const std::size_t size = offsets.frame + heap.layout.frame.slots;
  const std::vector<std::uint8_t> copy = heap.bytes(fields, size);
  const auto state = attach::ByteReader(copy, offsets.state).read<std::int8_t>();
  if (!type.has_items || copy.size() < size || state > offsets.executing) return std::nullopt;
  Step step = {reader.parse(fields + offsets.frame, attach::slice(copy, offsets.frame)),
               state == offsets.executing};
  if (state != offsets.delegating || !delegates(heap, type.native_name, step.frame)) return step;
  std::uint64_t top = word_in(copy, offsets.frame + heap.layout.frame.top);
  if (heap.frame_layout.minor < 14) top = fields + size + 8 * (top & UINT32_MAX);
  step.awaited = untagged(heap.word(top - 8 * offsets.awaited));
  return step;
}

}  // namespace

AwaitChain follow_awaits(Heap& heap, const LiveFrames& reader, std::uint64_t coroutine) {
  const auto step_of = heap.frame_layout.has_frame_objects() ? step_of_frame_object : step_of_inner_frame;
  AwaitChain chain;
  std::set<std::uint64_t> seen;
  for (std::uint64_t object = coroutine; seen.size() < most_awaits && seen.insert(object).second;) {
    const std::string& type = heap.type_of(object).native_name;
    if (wraps_awaitable(type)) {
      object = heap.field(object, first_field);
      continue;
    }
    chain.is_whole = type == "_asyncio.FutureIter";
    const auto step = is_generator(type) ? step_of(heap, reader, object) : std::nullopt;
    if (!step) break;
    chain.frames.push_back(step->frame);
    chain.is_running = step->is_running;
    chain.is_whole = !step->is_running && !step->awaited;
    if (!step->awaited) break;
    object = *step->awaited;
  }
  std::ranges::reverse(chain.frames);
  return chain;
}

}  // namespace sampler::unwind::python
