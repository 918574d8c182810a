#pragma once

#include <optional>

#include "unwind/runtimes/hotspot/cpu.h"
#include "unwind/runtimes/hotspot/published.h"

namespace sampler::unwind::hotspot {

// Those of the published offsets and addresses that a walk needs. Where a version changed the nature of a field,
// both are here.
struct Layout {
  int version = 0;
  std::string release;
  Flags flags;
  bool has_exact_scopes = false;  // -XX:+DebugNonSafepoints

  // Addresses.
  std::uint64_t heaps = 0;  // in JDK 8, of the only one
  std::uint64_t interpreter = 0, call_stub_return = 0, threads = 0;
  std::uint64_t stub_variables = 0, counter_memory = 0, collections = 0;
  std::uint64_t next_collection_id = 0;  // from the library's symbols, if it has them

  struct {
    std::uint64_t length = 0, items = 0;
  } array, thread_list;
  struct {
    std::uint64_t memory = 0, map = 0, segment_bits = 0, low = 0, end = 0, block_used = 0, block_size = 0;
  } heap;
  struct {
    std::uint64_t name = 0, size = 0, frame_size = 0, frame_complete = 0, code = 0, code_end = 0, mutable_data = 0,
                  relocation_size = 0;
  } blob;
  struct {
    std::uint64_t method = 0, id = 0, level = 0, entry_bci = 0, entry = 0, osr_entry = 0, deopt = 0,
                  deopt_handle = 0, original_pc = 0, metadata = 0, scopes = 0, points = 0, points_end = 0,
                  immutable_data = 0, immutable_size = 0;
  } nmethod;
  struct {
    std::uint64_t pc = 0, scope = 0, size = 0;
  } point;
  struct {
    std::uint64_t constant_part = 0, pool = 0, flags = 0, code_size = 0, name = 0, signature = 0, whole_size = 0,
                  header_size = 0;
  } method;
  struct {
    std::uint64_t holder = 0, length = 0, file = 0, header_size = 0, class_name = 0, symbol_length = 0,
                  symbol_text = 0, loader = 0, loader_size = 0;
  } pool;
  struct {
    std::uint64_t buffer = 0, end = 0, size = 0, description = 0;
  } codelets;
  struct {
    std::uint64_t object = 0, system_part = 0, id = 0, next = 0;  // until JDK 11 they are linked
  } thread;
  struct {
    std::uint64_t first = 0, count = 0, size = 0, name = 0, value = 0;
  } counters;

  // Where a blob has offsets from its header, and not addresses.
  bool has_offsets() const { return version >= 23 || version == 8; }
  // Where what a compiled method records lies apart from its code.
  bool has_outer_records() const { return version >= 23; }
  // Else the VM's own records point straight at objects.
  bool has_handles() const { return version > 11; }

  // Below the frame pointer in an interpreted frame. The last of its fixed slots follows.
  std::uint64_t bytecode_slot() const { return bytecode_slot_in(version); }
  std::uint64_t fixed_slots() const { return bytecode_slot() + 8; }
};

// None if the VM has not started yet. Else `missing` is the first name that it should have published, if any.
std::optional<Layout> make_layout(const attach::Process& process, const Published& published, std::string& missing);

}  // namespace sampler::unwind::hotspot
