#include "unwind/runtimes/python/waits/heap_layout.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {

// What each version has changed, from its headers, `_asynciomodule.c`, `_threadmodule.c` and `parking_lot.c`.
HeapLayout find_heap_layout(const Layout& layout) {
  HeapLayout heap = {.function_code = 16,
                     .frame = {48, 72, 360},
                     .code_stack_size = 32,
                     .generator = {0, 16},
                     .task = {144, 72, 0, 104, 112, 120}};
  if (layout.minor >= 9) heap.task = {184, 80, 0, 144, 152, 160};
  if (layout.minor >= 10) {
    heap.function_code = 48;
    heap.frame = {48, 80, 352};
    heap.task = {192, 88, 0, 152, 160, 168};
  }
  if (layout.minor >= 11) {
    heap.shared_keys = 872;
    heap.frame = {8, 64, 72};
    heap.code_stack_size = 68;
    heap.generator = {75, 80};
    heap.task = {176, 88, 168, 128, 136, 144};
  }
  if (layout.minor >= 12) {
    heap.shared_keys = 880;
    heap.values = HeapLayout::Values::tagged_pointer;
    heap.digit_count_shift = 3;
    heap.frame.globals = 24;
    heap.code_stack_size = 64;
    heap.generator = {67, 72};
  }
  if (layout.minor >= 13) {
    heap.values = HeapLayout::Values::after_header;
    heap.first_value = 8;
    heap.task = {144, 96, 104, 112, 120, 128};
    heap.parked_address = 8;
    heap.exit_event = 57;
  }
  if (layout.minor >= 14) {
    heap.tuple_items = 32;
    heap.frame.slots = 80;
    heap.task = {layout.is_free_threaded ? 176U : 168U, 104, 112, 120, 128, 136};
    heap.recursive_lock_size = 40;
  }
  if (layout.minor >= 15) {
    heap.shared_keys = 888;
    heap.generator = {67, 72, 2, 4, 2};
  }
  return heap;
}

bool add_task_lists(HeapLayout& heap, const Layout& layout, attach::Bytes published) {
  enum Word : std::uint8_t { size, name, coroutine = 5, node, of_interpreter = 8, running = 11, of_thread };
  const auto at = [&](std::uint64_t index) { return word_in(published, 8 * index); };
  if (at(size) != layout.fields_of(heap.task.size) || at(name) != layout.fields_of(heap.task.name) ||
      at(coroutine) != layout.fields_of(heap.task.coroutine))
    return false;
  heap.task_lists = {at(node), at(of_interpreter), at(of_thread), at(running)};
  return true;
}

}  // namespace sampler::unwind::python
