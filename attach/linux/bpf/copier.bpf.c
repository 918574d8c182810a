// Runs in the kernel at each perf event, and copies the memory that the thread's plan leads to. It knows no
// runtime, only reads, and leaves a page that is out where it is.
//
// A function that is not static is verified once, and not at each call, which keeps the load quick.
#include <linux/bpf.h>
// It needs the types of the header above.
#include <bpf/bpf_helpers.h>

#include "attach/linux/bpf/copier_maps.h"

enum {
  seen_slots = 2048,
  steps_at_once = 64,
  scanned_at_once = 512,
  most_scanned_stack = 64 << 10,  // unless the rest is copied too
  below_frame = 16,
  scratch = largest_copy + sizeof(struct CopyPiece) + largest_copy_piece,  // for what is not sent
  kept_allowance_ns = 20 * 1000 * 1000,
  longest_copy_ns = 250 * 1000,
};

// Each CPU has one. The pieces are also the queue of those whose links are still to be followed.
struct Workspace {
  uint64_t next_allowed;
  uint64_t deadline;
  uint64_t sp;
  uint32_t used;
  uint32_t end;  // of the room for pieces
  uint32_t next_piece;
  uint32_t next_item;
  uint32_t is_cut_short;
  uint8_t followed[most_copy_links];  // how often each link was that has a limit
  uint16_t seen[seen_slots];          // by a hash of its address, where a piece may begin, in words
  uint8_t bytes[scratch + below_frame + scanned_at_once] __attribute__((aligned(8)));
};

const volatile struct CopierSettings settings = {};

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, most_copied_processes);
  __type(key, uint32_t);
  __type(value, struct ProcessPlan);
} processes SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, most_copied_threads);
  __type(key, uint32_t);
  __type(value, struct ThreadPlan);
} threads SEC(".maps");

// Too large for a map of the kind that has a value for each CPU.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __type(key, uint32_t);
  __type(value, struct Workspace);
} workspaces SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} copies SEC(".maps");

// Keeps the compiler from checking one register and using another, which the verifier cannot follow.
static __always_inline uint64_t opaque(uint64_t value) {
  __asm__ volatile("" : "+r"(value));
  return value;
}

static __always_inline uint64_t word_in(const struct Workspace* work, uint64_t offset) {
  offset = opaque(offset);
  return offset <= sizeof work->bytes - 8 ? *(const uint64_t*)(work->bytes + offset) : 0;
}

static __always_inline int touches_device(const struct ProcessPlan* plan, uint64_t address, uint64_t size) {
  for (uint32_t index = 0; index < most_device_ranges && index < plan->device_count; ++index) {
    if (address < plan->devices[index].end && address + size > plan->devices[index].start) return 1;
  }
  return 0;
}

// `shape` has the kind, and the stride above it.
__noinline int copy_piece(struct Workspace* work, const struct ProcessPlan* plan, uint64_t address, uint64_t size,
                          uint32_t shape) {
  if (!work || !plan || size > largest_copy_piece) return 0;
  const uint16_t kind = shape;
  const uint16_t room = (size + 7) & ~7;
  uint16_t* seen = &work->seen[((address + kind) * 0x9e3779b97f4a7c15 >> 32) % seen_slots];
  const uint64_t known_at = opaque(*seen * 8ULL);
  const uint64_t at = opaque(work->used);
  if (known_at < at && known_at <= largest_copy) {
    const struct CopyPiece* known = (const struct CopyPiece*)(work->bytes + known_at);
    if (known->address == address && known->kind == kind && known->room == room) return 0;
  }
  if (at > largest_copy || at + sizeof(struct CopyPiece) + room > work->end) {
    work->is_cut_short = 1;
    return 0;
  }
  if (touches_device(plan, address, size)) return 0;
  struct CopyPiece* piece = (struct CopyPiece*)(work->bytes + at);
  // A failure fills all with zeros, and is slow, so it is noted too. The first page may still be there.
  if (bpf_probe_read_user(piece + 1, size, (const void*)address) != 0) {
    const uint64_t in_first_page = smallest_page - address % smallest_page;
    const int has_first_page =
        in_first_page < size && bpf_probe_read_user(piece + 1, in_first_page, (const void*)address) == 0;
    size = has_first_page ? in_first_page : 0;
  }
  *piece = (struct CopyPiece){address, size, room, kind, shape >> 16};
  *seen = at / 8;
  work->used = at + sizeof *piece + room;
  return 0;
}

// `base` is where the fields lie among the workspace's bytes.
__noinline int follow_link(struct Workspace* work, const struct ProcessPlan* plan, uint64_t index, uint64_t base) {
  if (!work || !plan || index >= most_copy_links) return 0;
  const struct CopyLink* link = &plan->links[index];
  const uint64_t tested =
      (word_in(work, base + link->only_if.field) - (link->only_if.is_above_sp ? work->sp : 0)) & link->only_if.mask;
  if (link->only_if.is_negated ? tested == link->only_if.value : tested != link->only_if.value) return 0;
  const uint64_t address = (word_in(work, base + link->field) & ~link->tag_bits) + link->offset;
  if (address < lowest_copied_address || address >> 48 != 0) return 0;
  if (link->most != 0 && work->followed[index]++ >= link->most) return 0;
  uint64_t size = link->size;
  if (link->length.unit != 0) size += link->length.unit * word_in(work, base + link->length.field);
  if (link->array.stride != 0) size += word_in(work, base + link->array.field) - address;
  return copy_piece(work, plan, address, size, link->to | link->array.stride << 16);
}

__noinline int follow_links(struct Workspace* work, const struct ProcessPlan* plan, uint64_t kind, uint64_t base) {
  if (!plan || kind >= most_copy_kinds) return 0;
  const uint64_t first = plan->first_link[kind];
  const uint64_t count = plan->first_link[kind + 1] - first;
  for (uint64_t index = 0; index < most_links_of_kind && index < count; ++index)
    follow_link(work, plan, first + index, base);
  return 0;
}

// Follows the links of the next piece, or item of an array. Returns whether there was one.
__noinline int take_step(struct Workspace* work, const struct ProcessPlan* plan) {
  if (!work) return 0;
  const uint64_t at = opaque(work->next_piece);
  if (at >= work->used || at > largest_copy || work->is_cut_short) return 0;
  const struct CopyPiece* piece = (const struct CopyPiece*)(work->bytes + at);
  if (piece->kind != copy_leaf && piece->size != 0)
    follow_links(work, plan, piece->kind, at + sizeof *piece + work->next_item);
  work->next_item += piece->stride;
  if (piece->stride != 0 && work->next_item + piece->stride <= piece->size) return 1;
  work->next_item = 0;
  work->next_piece = at + sizeof *piece + piece->room;
  return 1;
}

// Interrupts are off meanwhile.
static __always_inline int is_out_of_time(struct Workspace* work) {
  if (bpf_ktime_get_ns() > work->deadline) work->is_cut_short = 1;
  return work->is_cut_short;
}

__noinline int take_steps(struct Workspace* work, const struct ProcessPlan* plan) {
  if (!work || is_out_of_time(work)) return 0;
  for (int step = 0; step < steps_at_once; ++step) {
    if (!take_step(work, plan)) return 0;
  }
  return 1;
}

// Native code need not keep the chain of frame pointers, so each word is tried. Returns whether it could be read.
__noinline int scan_stack(struct Workspace* work, const struct ProcessPlan* plan, uint64_t address, uint64_t end) {
  if (!work || !plan || touches_device(plan, address, scanned_at_once)) return 0;
  if (address % smallest_page == 0 && is_out_of_time(work)) return 0;
  uint8_t* words = work->bytes + scratch + below_frame;
  __builtin_memcpy(words - below_frame, words + scanned_at_once - below_frame, below_frame);
  if (bpf_probe_read_user(words, scanned_at_once, (const void*)address) != 0) return 0;
  for (uint64_t at = 0; at < scanned_at_once; at += 8) {
    const uint64_t outer = *(const uint64_t*)(words + at);
    if (outer - address < end - address) follow_links(work, plan, copy_stack_frame, scratch + below_frame + at);
  }
  return 1;
}

__noinline int scan_frames(struct Workspace* work, const struct ProcessPlan* plan, uint64_t sp, uint64_t end) {
  uint64_t address = sp - sp % scanned_at_once;
  for (int part = 0; part <= deepest_copied_stack / scanned_at_once; ++part, address += scanned_at_once) {
    if (address >= end || !scan_stack(work, plan, address, end)) break;
  }
  return 0;
}

// A page at a time, up to the first that is out. Returns how much it has copied.
__noinline int copy_rest_of_stack(struct Workspace* work, const struct ProcessPlan* plan, uint64_t start,
                                  uint64_t end) {
  if (!work || !plan || start >= end || touches_device(plan, start, end - start + smallest_page)) return 0;
  int size = 0;
  for (; size < deepest_copied_stack - events_own_stack + smallest_page && start + size < end;
       size += smallest_page) {
    if (bpf_probe_read_user(work->bytes + sizeof(struct CopyHeader) + size, smallest_page,
                            (const void*)(start + size)) != 0)
      break;
  }
  return size;
}

// The event may have come while the thread was in the kernel.
static __always_inline uint64_t user_register(uint32_t slot) {
  uint64_t value = 0;
  bpf_probe_read_kernel(&value, sizeof value, (const uint64_t*)bpf_task_pt_regs(bpf_get_current_task_btf()) + slot);
  return value;
}

// Both are 0 for a thread in a pid namespace below ours, unless ours is the machine's first.
static __always_inline struct bpf_pidns_info current_ids(void) {
  const uint64_t both = bpf_get_current_pid_tgid();
  struct bpf_pidns_info ids = {both, both >> 32};
  if (settings.namespace_inode != 0)
    bpf_get_ns_current_pid_tgid(settings.namespace_device, settings.namespace_inode, &ids, sizeof ids);
  return ids;
}

static __always_inline void copy_pieces(struct Workspace* work, const struct ProcessPlan* plan,
                                        const struct ThreadPlan* thread, uint64_t stack_end) {
  work->next_piece = work->used;
  work->end = work->used + largest_pieces < largest_copy ? work->used + largest_pieces : largest_copy;
  work->next_item = 0;
  __builtin_memset(work->followed, 0, sizeof work->followed);
  uint8_t* start = work->bytes + scratch;
  __builtin_memset(start, 0, start_size);
  if (thread) __builtin_memcpy(start + start_roots, thread->roots, sizeof thread->roots);
  *(uint64_t*)(start + start_register) = user_register(plan->register_slot);
  follow_links(work, plan, copy_start, scratch);
  if (plan->first_link[copy_stack_frame] != plan->first_link[copy_stack_frame + 1])
    scan_frames(work, plan, work->sp, stack_end);
  for (int round = 0; round < steps_at_once; ++round) {
    if (!take_steps(work, plan)) return;
  }
  work->is_cut_short = 1;
}

// Returns how much of it is stack.
static __always_inline uint32_t make_copy(struct Workspace* work, const struct ProcessPlan* plan,
                                          const struct ThreadPlan* thread) {
  const uint64_t depth = thread ? thread->stack_end - work->sp : 0;
  const int copies_stack = thread && thread->copies_stack && depth <= deepest_copied_stack;
  const uint32_t stack_size =
      copies_stack ? copy_rest_of_stack(work, plan, start_of_rest(work->sp), work->sp + depth) : 0;
  work->used = sizeof(struct CopyHeader) + stack_size;
  copy_pieces(work, plan, thread,
              work->sp + (copies_stack || depth - 1 < most_scanned_stack ? depth : most_scanned_stack));
  return stack_size;
}

// What goes far beyond the deadline is the hypervisor's doing.
static __always_inline void charge(struct Workspace* work, uint64_t start, uint64_t end) {
  const uint64_t most = 2 * longest_copy_ns;
  if (work->next_allowed + kept_allowance_ns < end) work->next_allowed = end - kept_allowance_ns;
  work->next_allowed += (end - start < most ? end - start : most) * settings.time_per_cost;
}

// Returning 1 has the kernel record the event's own sample too. A copy that fails still sends its header, so that
// the sample cannot take its neighbour's.
SEC("perf_event")
int sampler_copier(void* event __attribute__((unused))) {
  const struct bpf_pidns_info ids = current_ids();
  const struct ProcessPlan* plan = bpf_map_lookup_elem(&processes, &ids.tgid);
  if (!plan) return 1;
  const struct ThreadPlan* thread = bpf_map_lookup_elem(&threads, &ids.pid);
  const uint32_t cpu = bpf_get_smp_processor_id();
  struct Workspace* work = bpf_map_lookup_elem(&workspaces, &cpu);
  if (!work || (thread && thread->is_paused)) return 1;

  const uint64_t start = bpf_ktime_get_ns();
  const int is_allowed = start >= work->next_allowed;
  work->deadline = start + longest_copy_ns;
  work->sp = user_register(settings.sp_slot);
  work->is_cut_short = !is_allowed;
  const uint32_t stack_size = is_allowed ? make_copy(work, plan, thread) : 0;
  const uint64_t end = bpf_ktime_get_ns();
  *(struct CopyHeader*)work->bytes = (struct CopyHeader){
      start, end, work->sp, user_register(settings.pc_slot), ids.pid, stack_size, work->is_cut_short};
  const uint64_t size = opaque(work->is_cut_short ? sizeof(struct CopyHeader) : work->used);
  if (size <= largest_copy) bpf_ringbuf_output(&copies, work->bytes, size, BPF_RB_NO_WAKEUP);
  if (is_allowed) charge(work, start, bpf_ktime_get_ns());
  return 1;
}

// The kernel lets only programs under such a licence read a process's memory.
char licence[] SEC("license") = "Dual MIT/GPL";
