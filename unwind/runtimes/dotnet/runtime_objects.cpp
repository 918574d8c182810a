#include "unwind/runtimes/dotnet/runtime_objects.h"

#include <bit>

#include "symbols/clr/managed_names.h"
#include "symbols/clr/unpacked_assembly.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::dotnet {
namespace {

// As in .NET 6 to 10.
struct MethodDesc {
  std::uint16_t low_token;
  std::uint8_t words_into_chunk;
  std::uint8_t unused;
  std::uint16_t slot;
  std::uint16_t flags;
};

struct MethodDescChunk {
  std::uint64_t type;
  std::uint64_t next;
  std::uint16_t sizes;
  std::uint16_t high_token;
};

struct MethodTable {
  // The first bit is that of versions up to 8, and the second that of later ones. In the other, each is seldom set.
  static constexpr std::uint32_t collectible = 0x1000'0000 | 0x20'0000;

  std::uint32_t flags;
  std::uint32_t unused;
  std::uint32_t flags_and_row;
  std::uint16_t virtual_count;
  std::uint16_t interface_count;
  std::uint64_t parent;
  std::uint64_t module;
  std::uint64_t writable_part;
  std::uint64_t canonical;  // if a low bit is set
};

std::optional<MethodDescChunk> chunk_of(const attach::Process& process, std::uint64_t id,
                                        const MethodDesc& method) {
  return process.read_value<MethodDescChunk>(id - sizeof(MethodDescChunk) - 8U * method.words_into_chunk);
}

}  // namespace

// Up to .NET 8, an instance of a generic type has the module that keeps it. If another defines it, the table that
// it shares its code with has that one in the last of its optional fields.
RuntimeObjects::Definition RuntimeObjects::definition_of(std::uint64_t method_table) const {
  constexpr std::uint32_t has_other_module = 0x10;
  auto type = value_at<MethodTable>(process_, method_table);
  const bool is_collectible = (type.flags & MethodTable::collectible) != 0;
  if (major_version_ > 8) return {type.module, type.flags_and_row >> 8, is_collectible};
  if (type.canonical % 4 != 0) type = value_at<MethodTable>(process_, method_table = type.canonical / 4 * 4);
  if ((type.flags_and_row & has_other_module) != 0) {
    const auto before = static_cast<std::uint64_t>(std::popcount(type.flags_and_row & (has_other_module - 1)));
    const std::uint64_t virtual_words = before < 2 ? 0 : (type.virtual_count + 7U) / 8;
    type.module = word_at(process_, method_table + sizeof type + 8 * (before + virtual_words));
  }
  return {type.module, type.flags_and_row >> 16, is_collectible};
}

std::shared_ptr<const symbols::PeFile> RuntimeObjects::open_bundled(const std::string& name, std::string& path) {
  const attach::Region* program = symbols::find_program(map_);
  if (!bundle_ && program != nullptr) bundle_.emplace(process_.open_mapped_file(*program), program->path);
  if (!bundle_) return nullptr;
  const std::string file_name = name + ".dll";
  for (const symbols::Bundle::Entry& entry : bundle_->entries()) {
    if (attach::file_name_of(entry.path) != file_name) continue;
    path = entry.path;
    return symbols::PeFile::open(bundle_->open(entry));
  }
  return nullptr;
}

// A module points at its own name, in its metadata.
RuntimeObjects::File RuntimeObjects::find_file(std::uint64_t module) {
  constexpr std::size_t fields = 64;
  const std::vector<std::uint64_t> words = words_at(process_, module, fields);
  for (std::size_t index = 0; index < words.size(); ++index) {
    const attach::Region* region = attach::find_region(map_, words[index]);
    const std::string name = region != nullptr ? name_at(process_, words[index]) : "";
    if (name.empty()) continue;
    std::string path = region->path;
    auto file = path.ends_with(".dll") ? nullptr : open_bundled(name, path);
    if (!file && region->inode != 0) file = symbols::PeFile::open(process_.open_mapped_file(*region));
    const auto assembly = file ? std::make_shared<const symbols::Assembly>(file) : nullptr;
    if (assembly && assembly->name() == name) return {path, assembly, module + 8 * index, words[index]};
  }
  return {};
}

const RuntimeObjects::File& RuntimeObjects::file_of(std::uint64_t module) {
  constexpr std::size_t most_files = 2000;
  if (files_.size() > most_files) files_.clear();
  File& file = files_[module];
  if (file.assembly && word_at(process_, file.name_field) == file.name) return file;
  file = find_file(module);
  if (const attach::Time start = attach::Clock::now(); !file.assembly && start >= next_map_) {
    map_ = process_.read_map();
    file = find_file(module);
    // An assembly that was loaded from memory is never found.
    if (!file.assembly) next_map_ = start + 50 * (attach::Clock::now() - start);
  }
  return file;
}

// A successor's module and file may lie just where this one's did. `text` is a name in its metadata.
bool RuntimeObjects::is_still_mapped(const File& file, std::string_view text) const {
  const auto distance = static_cast<std::uint64_t>(text.data() - file.assembly->name().data());
  return !text.empty() && name_at(process_, file.name + distance) == text;
}

// The runtime's own stubs are never freed. Another may be a successor of the one that was sampled.
RuntimeObjects::Method RuntimeObjects::dynamic_method(std::uint64_t id) const {
  const std::string name = name_at(process_, word_at(process_, id + (major_version_ > 8 ? 32 : 24)));
  if (!name.starts_with("IL_STUB")) return {symbols::dynamic_naming()};
  Method stub = {{{symbols::SourceFrame()}, true}};
  symbols::name_method("dynamicClass", name, stub.naming.frames[0], stub.naming.origin);
  return stub;
}

std::optional<RuntimeObjects::Method> RuntimeObjects::read_method(std::uint64_t id) {
  constexpr unsigned dynamic = 7;
  const auto method = process_.read_value<MethodDesc>(id);
  if (!method) return std::nullopt;
  if ((method->flags & 7) == dynamic) return dynamic_method(id);
  const auto chunk = chunk_of(process_, id, *method);
  const Definition type = chunk ? definition_of(chunk->type) : Definition();
  if (!may_be_pointer(type.module)) return std::nullopt;
  const File& file = file_of(type.module);
  const unsigned low_bits = major_version_ >= 8 ? 12 : 14;
  const std::uint32_t row =
      (std::uint32_t{chunk->high_token} << low_bits | (method->low_token & ((1U << low_bits) - 1))) & 0xff'ffff;
  const std::uint32_t owner = file.assembly ? file.assembly->owner_of(row) : 0;
  if (owner == 0 || owner != type.row) return std::nullopt;
  if (type.is_collectible && !is_still_mapped(file, file.assembly->method_name(row))) {
    files_.erase(type.module);
    map_ = {};
    return std::nullopt;
  }

  symbols::Naming naming = {{symbols::SourceFrame()}, true};
  symbols::name_method(file.assembly->type_name(symbols::Metadata::type_def, owner),
                       file.assembly->method_name(row), naming.frames[0], naming.origin);
  naming.origin.assembly = file.assembly->name();
  naming.origin.path = file.path;
  return Method{std::move(naming), type.is_collectible, file.assembly, row};
}

bool RuntimeObjects::is_collectible(std::uint64_t method_id) const {
  const auto chunk = chunk_of(process_, method_id, value_at<MethodDesc>(process_, method_id));
  return chunk && (value_at<MethodTable>(process_, chunk->type).flags & MethodTable::collectible) != 0;
}

std::string RuntimeObjects::type_name(std::uint64_t method_table) {
  const Definition type = definition_of(method_table);
  const File* file = may_be_pointer(type.module) ? &file_of(type.module) : nullptr;
  if (file == nullptr || !file->assembly) return {};
  return symbols::display_type(file->assembly->type_name(symbols::Metadata::type_def, type.row));
}

}  // namespace sampler::unwind::dotnet
