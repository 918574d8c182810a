#pragma once

#include "unwind/runtimes/python/layout.h"

namespace sampler::unwind::python {

// Where one version of CPython keeps what only names, waits and tasks need. Offsets count as in `Layout`, and so do
// the sizes of objects.
struct HeapLayout {
  // Where an instance keeps its attributes until it needs a dictionary.
  enum class Values : std::uint8_t { own_pointer, tagged_pointer, after_header };

  std::uint64_t shared_keys = 0;  // in a class
  Values values = Values::own_pointer;
  std::uint64_t first_value = 0;
  unsigned digit_count_shift = 0;  // in an integer's size
  std::uint64_t tuple_items = 24;
  std::uint64_t function_code = 0;  // before 3.11
  struct {
    std::uint64_t globals = 0;
    std::uint64_t top = 0;    // of its operands: an index, or in 3.8, 3.9 and from 3.14 a pointer
    std::uint64_t slots = 0;  // its variables, which its operands follow
  } frame;
  std::uint64_t code_stack_size = 0;
  struct {
    std::uint64_t state = 0;
    std::uint64_t frame = 0;      // before 3.11, a pointer to it
    std::int8_t delegating = -1;  // the state of one that awaits; before 3.13, also of one that yields
    std::int8_t executing = 0;    // higher ones are for one that has ended
    std::uint64_t awaited = 1;    // counted from the top of its operands
  } generator;
  struct {
    std::uint64_t size = 0;
    std::uint64_t state = 0;  // as in a future
    std::uint64_t cancels = 0;
    std::uint64_t waiter = 0;
    std::uint64_t coroutine = 0;
    std::uint64_t name = 0;
  } task;
  // From 3.14, once `_asyncio` has been loaded. These count from the start of their structures.
  struct {
    std::uint64_t node = 0;  // in a task
    std::uint64_t of_interpreter = 0;
    std::uint64_t of_thread = 0;
    std::uint64_t running = 0;  // in a thread state
  } task_lists;
  std::uint64_t recursive_lock_size = 48;
  std::uint64_t parked_address = 0;  // how far below its semaphore a parked thread notes what it waits for
  std::uint64_t exit_event = 0;      // in a thread's handle
};

HeapLayout find_heap_layout(const Layout& layout);

// `published` is the section `.AsyncioDebug`. False unless it agrees with the rest.
bool add_task_lists(HeapLayout& heap, const Layout& layout, attach::Bytes published);

}  // namespace sampler::unwind::python
