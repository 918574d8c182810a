#include "unwind/runtimes/python/waits/heap_layout.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {
namespace {

// From each version's headers, and from `_asynciomodule.c`, `_threadmodule.c` and `parking_lot.c`.
constexpr HeapLayout heap_of_11 = {.modules = 888,
                                   .shared_keys = 872,
                                   .values = HeapLayout::Values::own_pointer,
                                   .frame_globals = 8,
                                   .code_stack_size = 68,
                                   .generator = {75, 80, false},
                                   .task = {176, 88, 168, 128, 136, 144}};
constexpr HeapLayout heap_of_12 = {.modules = 944,
                                   .shared_keys = 880,
                                   .values = HeapLayout::Values::tagged_pointer,
                                   .digit_count_shift = 3,
                                   .frame_globals = 24,
                                   .code_stack_size = 64,
                                   .generator = {67, 72, false},
                                   .task = heap_of_11.task};
constexpr HeapLayout heap_of_13 = {.shared_keys = 880,
                                   .values = HeapLayout::Values::after_header,
                                   .first_value = 8,
                                   .digit_count_shift = 3,
                                   .frame_globals = 24,
                                   .code_stack_size = 64,
                                   .generator = {67, 72, true},
                                   .task = {144, 96, 104, 112, 120, 128},
                                   .parked_address = 8,
                                   .exit_event = 57};

}  // namespace

HeapLayout find_heap_layout(const attach::Process& process, const Layout& layout) {
  if (layout.minor < 13) return layout.minor == 11 ? heap_of_11 : heap_of_12;
  constexpr std::uint64_t published_modules = 88;  // in `_Py_DebugOffsets`
  HeapLayout heap = heap_of_13;
  heap.modules = word_at(process, layout.runtime_address + published_modules);
  return heap;
}

}  // namespace sampler::unwind::python
