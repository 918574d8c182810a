#include "unwind/runtimes/hotspot/holders.h"

#include "unwind/runtimes/hotspot/paged_heap.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {
namespace {

constexpr std::uint64_t most_fast_locks = 8;  // of one thread

}  // namespace

Holders::Holders(Heap& heap, const LockLayout& layout, Search search)
    : heap_(heap), layout_(layout), search_(search), threads_(list_java_threads(heap)), states_(heap) {
  for (const JavaThread& thread : threads_) {
    if (!thread.object) continue;
    by_record_[thread.address] = by_java_id_[java_id_of(heap, thread.object)] = {thread.id};
    if (const std::uint64_t id = java_id_of(heap, mounted_on(thread))) by_java_id_[id] = {std::nullopt, id};
  }
}

Object Holders::mounted_on(const JavaThread& thread) {
  if (layout_.thread.mounted == 0) return {};
  const Object current = heap_.in_handle(thread.address + layout_.thread.mounted);
  return is_virtual(current) ? current : Object();
}

Holders::Holder Holders::running_on(const JavaThread& thread) {
  const Object mounted = mounted_on(thread);
  return mounted ? Holder{std::nullopt, java_id_of(heap_, mounted)} : Holder{thread.id};
}

void Holders::add_fast_lock(std::uint64_t reference, const Holder& holder) {
  for (const std::uint64_t object : heap_.references().meanings_on_stack(reference)) {
    // If two seem to hold it, neither is believed.
    if (const auto [entry, is_new] = by_fast_lock_.emplace(object, holder); entry->second != holder)
      entry->second = {};
  }
}

// The top of a lock stack is an offset in its thread.
void Holders::read_lock_stacks() {
  if (std::exchange(has_lock_stacks_, true) || layout_.lock_stack.items == 0) return;
  for (const JavaThread& thread : threads_) {
    const std::uint64_t top = value_at<std::uint32_t>(heap_.process(), thread.address + layout_.lock_stack.top);
    const std::uint64_t count = (top - layout_.lock_stack.items) / 8;
    if (count == 0 || count > most_fast_locks) continue;
    for (const std::uint64_t reference :
         words_at(heap_.process(), thread.address + layout_.lock_stack.items, count))
      add_fast_lock(reference, running_on(thread));
  }
}

// One that leaves its carrier takes its lock stack along, at the start of its chunk. A collector may then compress
// it.
void Holders::add_virtual_thread(Heap& heap, const Object& thread) {
  constexpr std::uint8_t has_bitmap = 16;
  if (!is_virtual(thread)) return;
  const Holder holder = {std::nullopt, java_id_of(heap, thread)};
  by_java_id_.emplace(*holder.task, holder);
  if (const std::uint64_t latch = heap.address_in(heap.field(thread, "termination"), "sync"))
    by_latch_[latch] = holder;
  const Object chunk = states_.of(thread) ? heap.field(heap.field(thread, "cont"), "tail") : Object();
  const std::uint64_t count = heap.value<std::uint8_t>(chunk, "lockStackSize");
  if (count == 0 || count > most_fast_locks) return;
  const bool is_narrow =
      heap.layout().has_narrow_oops && (heap.value<std::uint8_t>(chunk, "flags") & has_bitmap) != 0;
  for (const std::uint64_t reference : words_at(heap.process(), chunk.address + chunk.type->instance_size(), count))
    add_fast_lock(is_narrow ? heap.references().follow(reference & UINT32_MAX) : reference, holder);
}

// False if there are some, and they are not to be searched.
bool Holders::read_virtual_threads() {
  if (has_searched_) return true;
  if (search_ == Search::none && has_virtual_threads(heap_)) {
    lacks_search_ = true;
    return false;
  }
  has_searched_ = true;
  PagedHeap paged(heap_);
  for (const VirtualThread& thread : list_virtual_threads(heap_, threads_))
    add_virtual_thread(paged.view(), paged.view().at(thread.address));
  return true;
}

Holders::Holder Holders::with_java_id(std::uint64_t id) {
  if (!by_java_id_.contains(id)) read_virtual_threads();
  const auto found = by_java_id_.find(id);
  return found != by_java_id_.end() ? found->second : Holder();
}

Holders::Holder Holders::with_stack_at(std::uint64_t address) {
  const auto word_of = [&](const JavaThread& thread, std::uint64_t field) {
    return word_at(heap_.process(), thread.address + field);
  };
  if (by_stack_end_.empty()) {
    for (const JavaThread& thread : threads_) by_stack_end_[word_of(thread, layout_.thread.stack_base)] = &thread;
  }
  const auto above = by_stack_end_.upper_bound(address);
  if (above == by_stack_end_.end() || above->first - address > word_of(*above->second, layout_.thread.stack_size))
    return {};
  return running_on(*above->second);
}

Holders::Holder Holders::with_fast_lock(const Object& object) {
  read_lock_stacks();
  // With ZGC a match is proof only if there is no other.
  const bool is_sure =
      by_fast_lock_.contains(object.address) && heap_.layout().collector != HeapLayout::Collector::generational_z;
  if (!is_sure && !read_virtual_threads()) return {};
  const auto found = by_fast_lock_.find(object.address);
  return object && found != by_fast_lock_.end() ? found->second : Holder();
}

// A waiter that has inflated a lock does not know whose it is. It leaves the address of the owner's record of the
// lock, which is on the owner's stack; or with lightweight locking, only a mark.
void Holders::set_monitor_owner(std::uint64_t monitor, const Object& object, RuntimeWait& wait) {
  constexpr std::uint64_t anonymous = 1;
  constexpr std::uint64_t being_deflated = 2;
  const std::uint64_t owner = word_at(heap_.process(), monitor + layout_.monitor.owner);
  if (owner == 0 || owner == being_deflated) return;
  Holder holder;
  if (owner == anonymous) {
    const std::uint64_t field = layout_.monitor.stack_locker;
    const std::uint64_t record = field != 0 ? word_at(heap_.process(), monitor + field) : 0;
    holder = record != 0 ? with_stack_at(record) : with_fast_lock(object);
  } else if (layout_.has_owner_ids) {
    holder = with_java_id(owner);
  } else {
    const auto found = by_record_.find(owner);
    holder = found != by_record_.end() ? found->second : with_stack_at(owner);
  }
  wait.holder_thread = holder.thread;
  wait.holder_task = holder.task;
}

void Holders::set_thread(const Object& thread, RuntimeWait& wait) const {
  if (!thread.is_a("java.lang.Thread")) return;
  const std::uint64_t id = java_id_of(heap_, thread);
  if (is_virtual(thread)) {
    if (!states_.has_ended(thread)) wait.holder_task = id;
  } else if (const auto found = by_java_id_.find(id); found != by_java_id_.end()) {
    wait.holder_thread = found->second.thread;
  }
}

void Holders::set_joined(const Object& latch, RuntimeWait& wait) {
  read_virtual_threads();
  if (const auto found = by_latch_.find(latch.address); found != by_latch_.end())
    wait.holder_task = found->second.task;
}

}  // namespace sampler::unwind::hotspot
