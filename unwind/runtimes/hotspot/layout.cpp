#include "unwind/runtimes/hotspot/layout.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {
namespace {

void find_code(const Finder& find, Layout& layout) {
  layout.array = {find("GrowableArrayBase::_len", "GenericGrowableArray::_len"), find("GrowableArray<int>::_data")};
  layout.heap = {find("CodeHeap::_memory"),
                 find("CodeHeap::_segmap"),
                 find("CodeHeap::_log2_segment_size"),
                 find("VirtualSpace::_low"),
                 find("VirtualSpace::_high_boundary"),
                 find("HeapBlock::Header::_used"),
                 find("HeapBlock")};
  layout.blob = {find("CodeBlob::_name"),
                 find("CodeBlob::_size"),
                 find("CodeBlob::_frame_size"),
                 find("CodeBlob::_frame_complete_offset"),
                 find("CodeBlob::_code_begin", "CodeBlob::_code_offset"),
                 find("CodeBlob::_code_end", "CodeBlob::_data_offset")};
  auto& nmethod = layout.nmethod;
  nmethod = {
      find("nmethod::_method", "CompiledMethod::_method"),
      find("nmethod::_compile_id"),
      find("nmethod::_comp_level"),
      find("nmethod::_entry_bci"),
      find("nmethod::_verified_entry_point", "nmethod::_verified_entry_offset"),
      find("nmethod::_osr_entry_point"),
      find("CompiledMethod::_deopt_handler_begin", "nmethod::_deopt_handler_offset", "nmethod::_deoptimize_offset"),
      find("CompiledMethod::_deopt_mh_handler_begin", "nmethod::_deopt_mh_handler_offset",
           "nmethod::_deoptimize_mh_offset"),
      find("nmethod::_orig_pc_offset")};
  nmethod.scopes = find("CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset");
  nmethod.points = find("nmethod::_scopes_pcs_offset");
  if (layout.has_outer_records()) {
    layout.blob.mutable_data = find("CodeBlob::_mutable_data");
    layout.blob.relocation_size = find("CodeBlob::_relocation_size");
    nmethod.immutable_data = find("nmethod::_immutable_data");
    nmethod.immutable_size = find("nmethod::_immutable_data_size");
  } else {
    nmethod.metadata = find("nmethod::_metadata_offset");
    nmethod.points_end = find("nmethod::_dependencies_offset");
  }
  layout.point = {find("PcDesc::_pc_offset"), find("PcDesc::_scope_decode_offset"), find("PcDesc")};
  layout.codelets = {find("StubQueue::_stub_buffer"), find("StubQueue::_queue_end"),
                     find("InterpreterCodelet::_size"), find("InterpreterCodelet::_description")};
}

void find_names(const Finder& find, Layout& layout) {
  layout.method = {find("Method::_constMethod"),
                   find("ConstMethod::_constants"),
                   find("ConstMethod::_flags", "ConstMethod::_flags._flags"),
                   find("ConstMethod::_code_size"),
                   find("ConstMethod::_name_index"),
                   find("ConstMethod::_signature_index"),
                   find("ConstMethod::_constMethod_size"),
                   find("ConstMethod")};
  layout.pool = {find("ConstantPool::_pool_holder"),
                 find("ConstantPool::_length"),
                 find("ConstantPool::_source_file_name_index", "InstanceKlass::_source_file_name_index"),
                 find("ConstantPool"),
                 find("Klass::_name"),
                 find("Symbol::_length"),
                 find("Symbol::_body"),
                 layout.version == 8 ? find("Klass::_next_sibling") + 16 : find("Klass::_class_loader_data"),
                 find("ClassLoaderData")};
  layout.thread = {find("JavaThread::_threadObj"), find("JavaThread::_osthread", "Thread::_osthread"),
                   find("OSThread::_thread_id"), find.if_any("JavaThread::_next")};
  layout.threads = find("ThreadsSMRSupport::_java_thread_list", "Threads::_thread_list");
  if (layout.thread.next == 0) layout.thread_list = {find("ThreadsList::_length"), find("ThreadsList::_threads")};
}

// The VM of JDK 8 has a version of its own, 25.N for update N.
void find_version(const attach::Process& process, const Finder& find, Layout& layout) {
  layout.version = value_at<std::int32_t>(process, find("Abstract_VM_Version::_vm_major_version"));
  layout.release = name_at(process, word_at(process, find("Abstract_VM_Version::_s_vm_release")));
  if (find.if_any("CodeCache::_heap") == 0) return;
  const bool is_8 = layout.release.starts_with("25.");
  layout.version = is_8 ? 8 : 0;
  if (is_8) layout.release.replace(0, 3, "8u");
}

}  // namespace

std::optional<Layout> make_layout(const attach::Process& process, const Published& published,
                                  std::string& missing) {
  if (published.empty()) return std::nullopt;
  const Finder find(published, missing);
  Layout layout;
  find_version(process, find, layout);
  layout.heaps = word_at(process, find("CodeCache::_heaps", "CodeCache::_heap"));
  layout.interpreter = word_at(process, find("AbstractInterpreter::_code"));
  layout.stub_variables = find("StubRoutines::_call_stub_return_address");
  layout.call_stub_return = word_at(process, layout.stub_variables);
  layout.counter_memory = word_at(process, find("PerfMemory::_start"));
  layout.counters = {find("PerfDataPrologue::entry_offset"), find("PerfDataPrologue::num_entries"),
                     find("PerfDataEntry::entry_length"), find("PerfDataEntry::name_offset"),
                     find("PerfDataEntry::data_offset")};
  layout.collections =
      word_at(process, find("Universe::_collectedHeap")) + find("CollectedHeap::_total_collections");
  find_code(find, layout);
  find_names(find, layout);
  if (!missing.empty()) return layout;
  // The first thread is listed once the interpreter has been generated.
  const std::uint64_t list = word_at(process, layout.threads);
  const bool has_thread =
      layout.thread.next != 0 ? list != 0 : value_at<std::uint32_t>(process, list + layout.thread_list.length) != 0;
  if (!has_thread || layout.interpreter == 0 || layout.call_stub_return == 0) return std::nullopt;
  layout.flags = read_flags(process, find);
  layout.has_exact_scopes = layout.flags.contains("DebugNonSafepoints");
  return layout;
}

}  // namespace sampler::unwind::hotspot
