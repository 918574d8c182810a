#include "unwind/runtimes/dotnet/runtime_objects.h"

#include "symbols/clr/managed_names.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::dotnet {
namespace {

// As in .NET 8 to 10.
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
  // The first bit is that of .NET 8, and the second that of later versions. In the other, each is seldom set.
  static constexpr std::uint32_t collectible = 0x1000'0000 | 0x20'0000;

  std::uint32_t flags;
  std::uint32_t unused;
  std::uint32_t flags_and_row;  // the row starts at bit 16 in .NET 8, and at bit 8 later
  std::uint32_t counts;
  std::uint64_t parent;
  std::uint64_t module;
};

std::optional<MethodDescChunk> chunk_of(const attach::Process& process, std::uint64_t id,
                                        const MethodDesc& method) {
  return process.read_value<MethodDescChunk>(id - sizeof(MethodDescChunk) - 8U * method.words_into_chunk);
}

}  // namespace

// A module points at its own name, in the metadata of its mapped file.
RuntimeObjects::File RuntimeObjects::find_file(std::uint64_t module) {
  constexpr std::size_t fields = 64;
  const std::vector<std::uint64_t> words = words_at(process_, module, fields);
  for (std::size_t index = 0; index < words.size(); ++index) {
    const attach::Region* region = attach::find_region(map_, words[index]);
    if (region == nullptr || region->inode == 0) continue;
    const std::string name = name_at(process_, words[index]);
    const auto file = name.empty() ? nullptr : symbols::PeFile::open(process_.open_mapped_file(*region));
    const auto assembly = file ? std::make_shared<const symbols::Assembly>(file) : nullptr;
    if (assembly && assembly->name() == name) return {region->path, assembly, module + 8 * index, words[index]};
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

std::optional<RuntimeObjects::Method> RuntimeObjects::read_method(std::uint64_t id) {
  constexpr unsigned dynamic = 7;
  const auto method = process_.read_value<MethodDesc>(id);
  if (!method) return std::nullopt;
  if ((method->flags & 7) == dynamic) return Method{symbols::dynamic_naming()};
  const auto chunk = chunk_of(process_, id, *method);
  const auto type = chunk ? process_.read_value<MethodTable>(chunk->type) : std::nullopt;
  if (!type) return std::nullopt;
  const File& file = file_of(type->module);
  const std::uint32_t row = (chunk->high_token & 0xfffU) << 12 | (method->low_token & 0xfffU);
  const std::uint32_t owner = file.assembly ? file.assembly->owner_of(row) : 0;
  if (owner == 0 || (owner != type->flags_and_row >> 16 && owner != type->flags_and_row >> 8)) return std::nullopt;
  const bool is_collectible = (type->flags & MethodTable::collectible) != 0;
  if (is_collectible && !is_still_mapped(file, file.assembly->method_name(row))) {
    files_.erase(type->module);
    map_ = {};
    return std::nullopt;
  }

  symbols::Naming naming = {{symbols::SourceFrame()}, true};
  symbols::name_method(file.assembly->type_name(symbols::Metadata::type_def, owner),
                       file.assembly->method_name(row), naming.frames[0], naming.origin);
  naming.origin.assembly = file.assembly->name();
  naming.origin.path = file.path;
  return Method{std::move(naming), is_collectible};
}

bool RuntimeObjects::is_collectible(std::uint64_t method_id) const {
  const auto chunk = chunk_of(process_, method_id, value_at<MethodDesc>(process_, method_id));
  return chunk && (value_at<MethodTable>(process_, chunk->type).flags & MethodTable::collectible) != 0;
}

std::string RuntimeObjects::type_name(std::uint64_t method_table, unsigned row_shift) {
  const auto type = process_.read_value<MethodTable>(method_table);
  const File* file = type && may_be_pointer(type->module) ? &file_of(type->module) : nullptr;
  if (file == nullptr || !file->assembly) return {};
  return symbols::display_type(
      file->assembly->type_name(symbols::Metadata::type_def, type->flags_and_row >> row_shift));
}

}  // namespace sampler::unwind::dotnet
