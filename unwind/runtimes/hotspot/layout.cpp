#include "unwind/runtimes/hotspot/layout.h"

#include <functional>

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {
namespace {

constexpr std::size_t most_entries = 4096;

// Looks names up, and remembers the first that is not there.
class Finder {
 public:
  Finder(const Published& published, std::string& missing) : published_(published), missing_(missing) {}

  // A field may have had another name or place in another version.
  std::uint64_t operator()(std::string_view name, std::string_view other = {}) const {
    for (const std::string_view each : {name, other}) {
      if (const auto found = published_.find(each); found != published_.end()) return found->second;
    }
    if (missing_.empty()) missing_ = name;
    return 0;
  }

 private:
  const Published& published_;
  std::string& missing_;
};

void find_code(const Finder& find, Layout& layout) {
  layout.array = {find("GrowableArrayBase::_len"), find("GrowableArray<int>::_data")};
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
  nmethod = {find("nmethod::_method", "CompiledMethod::_method"),
             find("nmethod::_compile_id"),
             find("nmethod::_comp_level"),
             find("nmethod::_entry_bci"),
             find("nmethod::_verified_entry_point", "nmethod::_verified_entry_offset"),
             find("nmethod::_osr_entry_point"),
             find("CompiledMethod::_deopt_handler_begin", "nmethod::_deopt_handler_offset"),
             find("CompiledMethod::_deopt_mh_handler_begin", "nmethod::_deopt_mh_handler_offset"),
             find("nmethod::_orig_pc_offset")};
  nmethod.scopes = find("CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset");
  nmethod.points = find("nmethod::_scopes_pcs_offset");
  if (layout.has_offsets()) {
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
                 find("ConstantPool::_source_file_name_index"),
                 find("ConstantPool"),
                 find("Klass::_name"),
                 find("Symbol::_length"),
                 find("Symbol::_body"),
                 find("Klass::_class_loader_data"),
                 find("ClassLoaderData")};
  layout.threads = find("ThreadsSMRSupport::_java_thread_list");
  layout.thread_list = {find("ThreadsList::_length"), find("ThreadsList::_threads")};
  layout.thread = {find("JavaThread::_threadObj"), find("JavaThread::_osthread", "Thread::_osthread"),
                   find("OSThread::_thread_id")};
  layout.oop_base = find("CompressedOops::_narrow_oop._base", "CompressedOops::_base");
  layout.oop_shift = find("CompressedOops::_narrow_oop._shift", "CompressedOops::_shift");
}

bool is_flag_set(const attach::Process& process, const Finder& find, std::string_view name) {
  const std::uint64_t flags = word_at(process, find("JVMFlag::flags"));
  for (std::size_t index = std::min(word_at(process, find("JVMFlag::numFlags")), most_entries); index-- > 0;) {
    const std::uint64_t flag = flags + index * find("JVMFlag");
    if (name_at(process, word_at(process, flag + find("JVMFlag::_name"))) == name)
      return value_at<std::uint8_t>(process, word_at(process, flag + find("JVMFlag::_addr"))) == 1;
  }
  return false;
}

}  // namespace

Published read_published(const attach::Process& process,
                         const std::map<std::string_view, std::uint64_t, std::less<>>& variables) {
  const auto value_of = [&](const std::string& name) {
    const auto found = variables.find(name);
    return found != variables.end() ? word_at(process, found->second) : 0;
  };
  Published published;
  for (const std::string table : {"Struct", "Type"}) {
    const bool has_fields = table == "Struct";
    const auto offset_of = [&](const char* field) { return value_of(table + "Entry" + field + "Offset"); };
    const std::uint64_t stride = std::clamp<std::uint64_t>(value_of(table + "EntryArrayStride"), 8, 256);
    const std::uint64_t type = offset_of("TypeName");
    const std::uint64_t field = offset_of("FieldName");
    const std::uint64_t number = offset_of(has_fields ? "Offset" : "Size");
    const std::uint64_t address = offset_of("Address");
    const std::vector<std::uint8_t> entries = process.read_bytes(value_of(table + "s"), most_entries * stride);
    for (std::uint64_t at = 0; word_in(entries, at + type) != 0; at += stride) {
      std::string name = name_at(process, word_in(entries, at + type));
      if (has_fields) name += "::" + name_at(process, word_in(entries, at + field));
      published[name] = word_in(entries, at + number) + (has_fields ? word_in(entries, at + address) : 0);
    }
  }
  return published;
}

std::optional<Layout> make_layout(const attach::Process& process, const Published& published,
                                  std::string& missing) {
  if (published.empty()) return std::nullopt;
  const Finder find(published, missing);
  Layout layout;
  layout.version = value_at<std::int32_t>(process, find("Abstract_VM_Version::_vm_major_version"));
  layout.release = name_at(process, word_at(process, find("Abstract_VM_Version::_s_vm_release")));
  layout.heaps = word_at(process, find("CodeCache::_heaps"));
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
  if (value_at<std::uint32_t>(process, word_at(process, layout.threads) + layout.thread_list.length) == 0 ||
      layout.interpreter == 0 || layout.call_stub_return == 0)
    return std::nullopt;
  layout.has_exact_scopes = is_flag_set(process, find, "DebugNonSafepoints");
  return layout;
}

}  // namespace sampler::unwind::hotspot
