#include "unwind/runtimes/hotspot/heap_layout.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {
namespace {

// The two generations lie in the ZHeap, and are not published. Each has its number, pointers to the heap's
// allocator and page table, and then the size and the address of its forwarding table.
void find_generations(const attach::Process& process, const Finder& find, std::uint64_t heap, HeapLayout& layout) {
  constexpr std::uint64_t largest_heap = 1U << 20;
  const std::uint64_t allocator = heap + find("ZHeap::_page_allocator");
  const std::uint64_t pages = heap + find("ZHeap::_page_table");
  const std::vector<std::uint64_t> words = words_at(process, heap, std::min(find("ZHeap"), largest_heap) / 8);
  for (std::size_t at = 0; at + 4 < words.size(); ++at) {
    if (words[at + 1] == allocator && words[at + 2] == pages && may_be_pointer(words[at + 4]))
      (words[at] % 256 == 0 ? layout.z.young_table : layout.z.old_table) = words[at + 4];
  }
}

// `letter` starts the names of its types and globals.
void find_z(const attach::Process& process, const Finder& find, const std::string& letter, HeapLayout& layout) {
  const auto own = [&](const std::string& name) { return find(letter + name); };
  const std::uint64_t heap = word_at(process, find("Universe::_collectedHeap")) + own("CollectedHeap::_heap");
  const std::uint64_t globals = word_at(process, own("GlobalsForVMStructs::_instance_p"));
  const auto global = [&](const char* name) {
    return word_at(process, globals + own("GlobalsForVMStructs::_" + letter + name));
  };
  auto& z = layout.z;
  z.offset_mask = global("AddressOffsetMask");
  z.start = own("Forwarding::_virtual") + own("VirtualMemory::_start");
  z.alignment = own("Forwarding::_object_alignment_shift");
  z.entry_count = own("Forwarding::_entries") + own("AttachedArrayForForwarding::_length");
  z.entries = own("Forwarding");
  if (layout.collector == HeapLayout::Collector::generational_z) {
    z.colours = global("PointerLoadGoodMask");
    find_generations(process, find, heap, layout);
  } else {
    z.colours = global("AddressWeakBadMask");
    z.young_table = z.old_table =
        word_at(process, heap + own("Heap::_forwarding_table") + own("GranuleMapForForwarding::_map"));
  }
}

// That of JDK 11, whose tables are part of its pages.
void find_first_z(const attach::Process& process, const Finder& find, HeapLayout& layout) {
  const std::uint64_t heap = word_at(process, find("Universe::_collectedHeap")) + find("ZCollectedHeap::_heap");
  const std::uint64_t globals = word_at(process, find("ZGlobalsForVMStructs::_instance_p"));
  layout.collector = HeapLayout::Collector::first_z;
  layout.z.colours = word_at(process, globals + find("ZGlobalsForVMStructs::_ZAddressWeakBadMask"));
  layout.z.old_table = word_at(process, heap + find("ZHeap::_pagetable") + find("ZPageTable::_map") +
                                            find("ZAddressRangeMapForPageTable::_map"));
  layout.z.start = find("ZPage::_virtual") + find("ZVirtualMemory::_start");
  layout.z.entries = find("ZPage::_forwarding") + find("ZForwardingTable::_table");
  layout.z.entry_count = find("ZPage::_forwarding") + find("ZForwardingTable::_size");
}

void find_classes(const Finder& find, HeapLayout& layout) {
  const auto well_known = [&](const std::string& name) {
    return find("vmClasses::_klasses[static_cast<int>(vmClassID::" + name + "_klass_knum)]",
                "SystemDictionary::_well_known_klasses[SystemDictionary::" + name + "_klass_knum]");
  };
  // JDK 8 does not publish the list of a loader's classes.
  const bool is_8 = find.if_any("CodeCache::_heap") != 0;
  constexpr std::uint64_t classes_of_loader_in_8 = 40;
  layout.has_field_streams = find.if_any("InstanceKlass::_fieldinfo_stream") != 0;
  layout.klass = {find("Klass::_super"),
                  find("Klass::_layout_helper"),
                  find("Klass::_java_mirror"),
                  is_8 ? find("Klass::_next_sibling") + 8 : find("Klass::_next_link"),
                  find("InstanceKlass::_constants"),
                  find("InstanceKlass::_fieldinfo_stream", "InstanceKlass::_fields"),
                  layout.has_field_streams ? 0 : find("InstanceKlass::_java_fields_count"),
                  is_8 ? classes_of_loader_in_8 : find("ClassLoaderData::_klasses"),
                  find("java_lang_Class::_klass_offset"),
                  find("Symbol::_vm_symbols[0]", "vmSymbols::_symbols[0]"),
                  well_known("Object"),
                  well_known("Thread")};
}

}  // namespace

HeapLayout make_heap_layout(const attach::Process& process, const Published& published, const Flags& flags,
                            std::string& missing) {
  using Collector = HeapLayout::Collector;
  const Finder find(published, missing);
  HeapLayout layout;
  layout.has_narrow_oops = flags.contains("UseCompressedOops");
  layout.has_narrow_classes = flags.contains("UseCompressedClassPointers");
  layout.has_compact_headers = flags.contains("UseCompactObjectHeaders");
  const auto part_of = [&](const std::string& type, const std::string& old_holder, const std::string& field) {
    return find(type + "::" + field, type + "::" + old_holder + "." + field,
                "Universe::" + old_holder + "." + field);
  };
  layout.narrow_oop = {word_at(process, part_of("CompressedOops", "_narrow_oop", "_base")),
                       value_at<std::uint32_t>(process, part_of("CompressedOops", "_narrow_oop", "_shift"))};
  layout.narrow_class = {
      word_at(process, part_of("CompressedKlassPointers", "_narrow_klass", "_base")),
      value_at<std::uint32_t>(process, part_of("CompressedKlassPointers", "_narrow_klass", "_shift"))};
  const std::uint64_t heap = word_at(process, find("Universe::_collectedHeap"));
  layout.collections = {heap + find("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active"),
                        heap + find("CollectedHeap::_total_collections")};
  find_classes(find, layout);
  if (flags.contains("UseShenandoahGC")) layout.collector = Collector::shenandoah;
  if (!flags.contains("UseZGC")) return layout;
  if (published.contains("ZPage::_forwarding")) {
    find_first_z(process, find, layout);
    return layout;
  }
  // JDK 21 has both, and other names for the older one.
  const bool is_older_of_two = published.contains("XCollectedHeap") && !flags.contains("ZGenerational");
  const bool has_generations =
      !is_older_of_two && published.contains("ZGlobalsForVMStructs::_ZPointerLoadGoodMask");
  layout.collector = has_generations ? Collector::generational_z : Collector::z;
  find_z(process, find, is_older_of_two ? "X" : "Z", layout);
  if (has_generations && !knows_colours) missing = "ZGC's references on this CPU";
  if (layout.z.young_table == 0 || layout.z.old_table == 0) missing = "ZGC's forwarding tables";
  return layout;
}

LockLayout make_lock_layout(const Published& published, std::string& missing) {
  const Finder find(published, missing);
  LockLayout layout;
  layout.has_owner_ids = published.contains("JavaThread::_monitor_owner_id");
  layout.thread = {find("JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor"),
                   find("JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor"),
                   find("JavaThread::_stack_base", "Thread::_stack_base"),
                   find("JavaThread::_stack_size", "Thread::_stack_size"),
                   find.if_any("JavaThread::_vthread"),
                   find("JavaThread::_thread_state")};
  if (const std::uint64_t stack = find.if_any("JavaThread::_lock_stack"))
    layout.lock_stack = {stack + find("LockStack::_top"), stack + find("LockStack::_base[0]")};
  layout.monitor = {find("ObjectMonitor::_object"), find("ObjectMonitor::_owner"),
                    find.if_any("ObjectMonitor::_stack_locker")};
  layout.methods = {find("InstanceKlass::_methods"), find("Method::_code")};
  layout.loaders = {find("ClassLoaderDataGraph::_head"), find("ClassLoaderData::_next"),
                    find("InstanceKlass::_init_thread")};
  return layout;
}

}  // namespace sampler::unwind::hotspot
