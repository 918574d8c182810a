#pragma once

#include "unwind/runtimes/hotspot/layout.h"

namespace sampler::unwind::hotspot {

// What it takes to read Java's objects. A walk of a platform thread needs none of it.
struct HeapLayout {
  enum class Collector : std::uint8_t { moves_in_pauses, shenandoah, first_z, z, generational_z };

  Collector collector = Collector::moves_in_pauses;
  bool has_narrow_oops = false;
  bool has_narrow_classes = false;
  bool has_compact_headers = false;
  bool has_field_streams = false;  // from JDK 21 on

  struct {
    std::uint64_t base = 0, shift = 0;
  } narrow_oop, narrow_class;
  struct {
    std::uint64_t is_paused = 0, count = 0;  // addresses
  } collections;
  struct {
    std::uint64_t super = 0, shape = 0, mirror = 0, next = 0, pool = 0, fields = 0, field_count = 0,
                  first_of_loader = 0;
    // The addresses of variables, which a VM that is starting has not set yet.
    std::uint64_t of_mirror = 0, vm_symbols = 0, well_known = 0, thread = 0;
  } klass;
  struct {
    // The addresses of variables. With one generation `colours` has the bad ones, and with two the good one.
    std::uint64_t colours = 0, offset_mask = 0;
    std::uint64_t young_table = 0, old_table = 0;  // each has a forwarding, or null, for each granule
    std::uint64_t start = 0, alignment = 0, entry_count = 0, entries = 0;  // in a forwarding
  } z;

  std::uint64_t reference_size() const { return has_narrow_oops ? 4 : 8; }
  std::uint64_t array_length() const { return has_compact_headers ? 8 : has_narrow_classes ? 12 : 16; }
};

// What only `dump` needs. A field that this version lacks is 0.
struct LockLayout {
  bool has_owner_ids = false;  // from JDK 24 on, a monitor's owner is the id of a Java thread
  struct {
    std::uint64_t entering = 0, waiting = 0, stack_base = 0, stack_size = 0, mounted = 0, state = 0;
  } thread;
  struct {
    std::uint64_t top = 0, items = 0;  // in a thread
  } lock_stack;
  struct {
    std::uint64_t object = 0, owner = 0, stack_locker = 0;
  } monitor;
  struct {
    std::uint64_t of_class = 0, code = 0;
  } methods;
  struct {
    std::uint64_t first = 0, next = 0,
                  initializer = 0;  // the last is a thread, and a field of each of their classes
  } loaders;
};

// In each, `missing` is the first thing that was not found.
HeapLayout make_heap_layout(const attach::Process& process, const Published& published, const Flags& flags,
                            std::string& missing);
LockLayout make_lock_layout(const Published& published, std::string& missing);

}  // namespace sampler::unwind::hotspot
