#include "unwind/runtimes/mono/tables.h"

#include <fmt/core.h>

#include "symbols/clr/managed_names.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::mono {
namespace {

struct TableHeader {
  std::uint64_t domain;
  std::uint32_t chunk_count;
  std::uint32_t record_count;
};

struct Chunk {
  std::uint32_t references;
  std::uint32_t count;
  std::uint64_t code_end;
  std::uint64_t unused;
  std::array<std::uint64_t, 64> records;
};

// MonoJitInfo.
struct Record {
  static constexpr std::uint32_t is_trampoline = 1U << 28;

  std::uint64_t owner;
  std::uint64_t next;
  std::uint64_t start;
  std::uint32_t unwind_info;
  std::uint32_t size;
  std::uint32_t flags;
  std::uint64_t collector_info;
  std::uint64_t sequence_points;
};

// The bit fields that follow a method's name.
struct MethodFlags {
  std::uint16_t bits = 0;

  unsigned wrapper() const { return bits >> 2 & 31; }
  bool is_dynamic() const { return (bits >> 9 & 1) != 0; }
};

constexpr std::uint64_t trampoline_name = 16;
constexpr unsigned calls_native_code = 6;

}  // namespace

std::optional<Tables> Tables::open(const attach::Process& process, const Exports& exports) {
  Tables tables(process);
  tables.root_domain_ = word_at(process, exports.variable("mono_get_root_domain").value_or(0));
  if (tables.root_domain_ == 0 || !tables.read_offsets(exports) || !tables.find_code_table()) return std::nullopt;
  tables.find_domain_list(exports);
  return tables;
}

// A class's name and namespace have no plain getter, and are tried on System.Object.
bool Tables::read_offsets(const Exports& exports) {
  const std::array<std::pair<const char*, std::uint64_t Offsets::*>, 7> getters = {{
      {"mono_domain_get_friendly_name", &Offsets::domain_name},
      {"mono_method_get_class", &Offsets::method_class},
      {"mono_method_get_name", &Offsets::method_name},
      {"mono_class_get_image", &Offsets::class_image},
      {"mono_class_get_nesting_type", &Offsets::outer_class},
      {"mono_image_get_name", &Offsets::image_name},
      {"mono_image_get_filename", &Offsets::image_path},
  }};
  for (const auto& [getter, member] : getters) {
    const auto offset = exports.field_offset(getter);
    if (!offset) return false;
    offsets_.*member = *offset;
  }
  offsets_.image_id = exports.field_offset("mono_image_get_guid");
  const std::uint64_t object = word_at(*process_, exports.variable("mono_get_object_class").value_or(0));
  return exports.field_offset("mono_jit_info_get_code_start") == offsetof(Record, start) &&
         exports.field_offset("mono_jit_info_get_code_size") == offsetof(Record, size) &&
         class_name(object) == "System.Object" &&
         text_in(word_at(*process_, object + offsets_.class_image), offsets_.image_name) == "mscorlib";
}

// It points back at its domain, and holds the trampolines that every runtime makes first.
bool Tables::find_code_table() {
  constexpr std::uint64_t last_field = 1024;
  for (table_offset_ = 0; table_offset_ < last_field; table_offset_ += 8) {
    std::uint64_t table = word_at(*process_, root_domain_ + table_offset_);
    std::vector<std::uint64_t> chunks = chunks_of(root_domain_);
    for (std::size_t index = 0; index < chunks.size(); ++index) {
      // If new code lands just below the trampolines, their chunk is replaced faster than the search gets there.
      if (const std::uint64_t now = word_at(*process_, root_domain_ + table_offset_); now != table) {
        table = now;
        chunks = chunks_of(root_domain_);
        if (index >= chunks.size()) break;
      }
      const Chunk chunk = process_->read_value<Chunk>(chunks[index]).value_or(Chunk());
      // One that has been split since the list was read holds anything.
      if (chunk.count > chunk.records.size()) continue;
      for (const std::uint64_t record : std::span(chunk.records).first(chunk.count)) {
        const auto code = code_of(record, root_domain_);
        if (code && code->is_trampoline && text_in(code->owner, trampoline_name).starts_with("generic_trampoline"))
          return true;
      }
    }
  }
  return false;
}

void Tables::find_domain_list(const Exports& exports) {
  constexpr std::string_view function = "mono_domain_get_by_id";
  const std::vector<std::uint64_t> counts = exports.variables_loaded(function, {0x0f, 0xb7});
  for (const std::uint64_t list : exports.variables_loaded(function, {0x8b})) {
    if (counts.empty() || word_at(*process_, word_at(*process_, list)) != root_domain_) continue;
    domain_list_ = list;
    domain_count_ = counts.front();
  }
}

std::vector<std::uint64_t> Tables::chunks_of(std::uint64_t domain) const {
  constexpr std::uint32_t most_chunks = 100'000;
  const std::uint64_t table = word_at(*process_, domain + table_offset_);
  const TableHeader header = process_->read_value<TableHeader>(table).value_or(TableHeader());
  if (header.domain != domain || header.chunk_count > most_chunks) return {};
  return words_at(*process_, table + sizeof header, header.chunk_count);
}

// Its owner is 0 once it has been freed.
std::optional<Tables::Code> Tables::code_of(std::uint64_t record, std::uint64_t domain) const {
  const auto read = process_->read_value<Record>(record);
  if (!read) return std::nullopt;
  return Code{{read->start, read->start + read->size},    domain, read->owner,
              (read->flags & Record::is_trampoline) != 0, false,  read->sequence_points};
}

std::optional<Tables::Code> Tables::find_in(std::uint64_t domain, std::uint64_t address) const {
  const std::vector<std::uint64_t> chunks = chunks_of(domain);
  std::uint64_t index = symbols::count_while(chunks.size(), [&](std::uint64_t tried) {
    return word_at(*process_, chunks[tried] + offsetof(Chunk, code_end)) <= address;
  });
  // Records of freed code stay in order among the others, and may overlap them.
  for (int budget = 256; index < chunks.size(); ++index) {
    const Chunk chunk = process_->read_value<Chunk>(chunks[index]).value_or(Chunk());
    const std::size_t count = std::min<std::size_t>(chunk.count, chunk.records.size());
    const auto code_at = [&](std::uint64_t place) {
      return code_of(chunk.records[place], domain).value_or(Code());
    };
    for (auto place =
             symbols::count_while(count, [&](std::uint64_t tried) { return code_at(tried).end <= address; });
         place < count; ++place) {
      const Code code = code_at(place);
      if (code.owner != 0 && code.contains(address)) return code;
      if ((code.owner != 0 && code.start > address) || --budget == 0) return std::nullopt;
    }
  }
  return std::nullopt;
}

std::optional<Tables::Code> Tables::find(std::uint64_t address) const {
  std::optional<Code> code = find_in(root_domain_, address);
  const std::uint16_t count = code ? 0 : process_->read_value<std::uint16_t>(domain_count_).value_or(0);
  for (const std::uint64_t domain :
       count > 0 ? words_at(*process_, word_at(*process_, domain_list_), count) : std::vector<std::uint64_t>()) {
    if (!code && domain != 0 && domain != root_domain_) code = find_in(domain, address);
  }
  if (code && !code->is_trampoline)
    code->is_dynamic = process_->read_value<MethodFlags>(code->owner + offsets_.method_name + 8)
                           .value_or(MethodFlags())
                           .is_dynamic();
  return code;
}

std::string Tables::text_in(std::uint64_t object, std::uint64_t offset) const {
  return name_at(*process_, word_at(*process_, object + offset));
}

std::string Tables::domain_name(std::uint64_t domain) const { return text_in(domain, offsets_.domain_name); }

std::string Tables::class_name(std::uint64_t type) const {
  constexpr int deepest = 16;
  std::string name;
  for (int depth = 0; type != 0 && depth < deepest;
       ++depth, type = word_at(*process_, type + offsets_.outer_class)) {
    const std::string own = text_in(type, offsets_.class_image + 8);
    const std::string space = text_in(type, offsets_.class_image + 16);
    if (own.empty()) return {};
    name = fmt::format("{}{}{}{}{}", space, space.empty() ? "" : ".", own, name.empty() ? "" : "+", name);
  }
  return name;
}

std::string Tables::module_id(const Code& code) const {
  const std::uint64_t type = word_at(*process_, code.owner + offsets_.method_class);
  return offsets_.image_id ? text_in(word_at(*process_, type + offsets_.class_image), *offsets_.image_id) : "";
}

std::optional<symbols::Naming> Tables::name(const Code& code) const {
  symbols::Naming naming = {{symbols::SourceFrame()}, true, {symbols::CodeKind::runtime}};
  symbols::SourceFrame& source = naming.frames[0];
  if (code.is_trampoline) {
    source.name = source.system_name = text_in(code.owner, trampoline_name);
    return source.name.empty() ? symbols::stub_naming() : naming;
  }
  const std::uint64_t type = word_at(*process_, code.owner + offsets_.method_class);
  const std::string type_name = class_name(type);
  const std::string method = text_in(code.owner, offsets_.method_name);
  const auto flags = process_->read_value<MethodFlags>(code.owner + offsets_.method_name + 8);
  if (type_name.empty() || method.empty() || !flags) return std::nullopt;
  symbols::name_method(code.is_dynamic ? "dynamicClass" : type_name, method, source, naming.origin);

  const bool is_extern = flags->wrapper() == calls_native_code && !method.starts_with("__icall_wrapper");
  if (flags->wrapper() != 0 && !is_extern && !code.is_dynamic) {
    source.name += " [wrapper]";
    naming.origin = {symbols::CodeKind::runtime};
    return naming;
  }
  const std::uint64_t image = word_at(*process_, type + offsets_.class_image);
  naming.origin.tier = symbols::Tier::tier1;
  naming.origin.domain = domain_name(code.domain);
  // A dynamic method is filed under System.Object.
  if (code.is_dynamic) return naming;
  naming.origin.assembly = text_in(image, offsets_.image_name);
  naming.origin.path = text_in(image, offsets_.image_path);
  return naming;
}

}  // namespace sampler::unwind::mono
