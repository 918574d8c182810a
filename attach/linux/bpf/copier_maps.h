// What the BPF program and its loader share. In C.
#pragma once

#include "attach/target/copy_link.h"

enum {
  events_own_stack = 60 << 10,  // which the event copies, even beside a long chain of frame pointers
  deepest_copied_stack = 256 << 10,
  largest_pieces = 128 << 10,  // together
  largest_copy = deepest_copied_stack - events_own_stack + largest_pieces,
  most_device_ranges = 8,
  most_copied_processes = 512,
  most_copied_threads = 8192,
};

// NOLINTBEGIN(modernize-avoid-c-arrays)

struct CopierSettings {
  uint64_t namespace_device;  // of our pid namespace; 0 for the machine's first
  uint64_t namespace_inode;
  uint64_t time_per_cost;  // how many nanoseconds must pass for each that a copy takes
  uint32_t sp_slot;        // among the saved registers
  uint32_t pc_slot;
};

struct ProcessPlan {
  uint8_t first_link[most_copy_kinds + 1];  // of each kind, and the end of the last
  uint32_t register_slot;
  uint32_t device_count;
  struct {
    uint64_t start;
    uint64_t end;
  } devices[most_device_ranges];
  struct CopyLink links[most_copy_links];
};

struct ThreadPlan {
  uint64_t is_paused;
  uint64_t stack_end;     // 0 if it is not known
  uint64_t copies_stack;  // beyond `events_own_stack`, up to that end
  uint64_t roots[most_copy_roots];
};

// NOLINTEND(modernize-avoid-c-arrays)

enum { smallest_page = 4096 };

// Where the rest of a deep stack begins: at a page that the event's own copy reaches.
static inline uint64_t start_of_rest(uint64_t sp) {
  return (sp + events_own_stack) / smallest_page * smallest_page;
}

// A copy is this, then the rest of a deep stack, and then its pieces.
struct CopyHeader {
  uint64_t start_time;
  uint64_t end_time;
  uint64_t sp;
  uint64_t pc;
  uint32_t thread;
  uint32_t stack_size;
  uint64_t is_cut_short;  // then nothing follows
};
