#pragma once

#include "unwind/runtimes/python/layout.h"

namespace sampler::unwind::python {

// Where one version of CPython keeps what only names, waits and tasks need. An offset of 0 is for a field that the
// version does not have.
struct HeapLayout {
  // Where an instance keeps its attributes until it needs a dictionary.
  enum class Values : std::uint8_t { own_pointer, tagged_pointer, after_header };

  std::uint64_t modules = 0;      // in an interpreter
  std::uint64_t shared_keys = 0;  // in a class
  Values values = Values::own_pointer;
  std::uint64_t first_value = 0;
  unsigned digit_count_shift = 0;  // in an integer's size
  std::uint64_t frame_globals = 0;
  std::uint64_t code_stack_size = 0;
  struct {
    std::uint64_t state = 0;
    std::uint64_t frame = 0;
    bool marks_delegation = false;  // else its next instruction tells `yield from` from `yield`
  } generator;
  struct {
    std::uint64_t size = 0;
    std::uint64_t state = 0;  // as in a future
    std::uint64_t cancels = 0;
    std::uint64_t waiter = 0;
    std::uint64_t coroutine = 0;
    std::uint64_t name = 0;
  } task;
  std::uint64_t parked_address = 0;  // how far below its semaphore a parked thread notes what it waits for
  std::uint64_t exit_event = 0;      // in a thread's handle
};

HeapLayout find_heap_layout(const attach::Process& process, const Layout& layout);

}  // namespace sampler::unwind::python
