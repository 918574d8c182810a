#include "unwind/runtimes/mono/lines.h"

#include <fmt/format.h>

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::mono {
namespace {

std::string spell_guid(attach::Bytes guid) {
  attach::ByteReader reader(guid);
  const auto first = reader.read<std::uint32_t>();
  const auto [second, third] = reader.read<std::array<std::uint16_t, 2>>();
  return fmt::format("{:08X}-{:04X}-{:04X}-{:02X}-{:02X}", first, second, third,
                     fmt::join(attach::slice(guid, 8, 2), ""), fmt::join(attach::slice(guid, 10, 6), ""));
}

}  // namespace

std::vector<symbols::IlPlace> read_sequence_points(const attach::Process& process, std::uint64_t address) {
  enum Flag : std::uint8_t { has_debugger_data = 1, is_inline = 2 };
  constexpr std::uint64_t largest = 1U << 20;
  constexpr std::uint32_t at_entry = UINT32_MAX;
  constexpr std::uint32_t at_exit = 0xff'ffff;
  const std::vector<std::uint8_t> start = process.read_bytes(address, 16);
  attach::ByteReader header(start);
  const std::uint64_t size_and_flags = header.uleb();
  const std::uint64_t data =
      (size_and_flags & is_inline) != 0 ? address + header.offset() : header.read<std::uint64_t>();
  const std::vector<std::uint8_t> bytes = process.read_bytes(data, std::min(size_and_flags >> 2, largest));
  attach::ByteReader reader(bytes);
  const auto read_difference = [&] {
    const auto value = static_cast<std::uint32_t>(reader.uleb());
    return value >> 1 ^ (0 - (value & 1));
  };
  std::vector<symbols::IlPlace> places;
  for (std::uint32_t offset = 0, native = 0; !reader.at_end();) {
    offset += read_difference();
    native += read_difference();
    if ((size_and_flags & has_debugger_data) != 0) {
      reader.uleb();
      for (std::uint64_t successors = reader.uleb(); successors > 0 && reader.ok(); --successors) reader.uleb();
    }
    if (offset != at_exit) places.push_back({native, offset == at_entry ? 0 : offset});
  }
  if (!reader.ok()) return {};
  symbols::sort_by_start(places);
  return places;
}

// The file may have been built again since it was loaded.
const symbols::LineFinder& Lines::lines_of(const std::string& path, const std::string& module_id) {
  constexpr std::size_t most_files = 2000;
  if (files_.size() > most_files) files_.clear();
  const auto [entry, is_new] = files_.try_emplace({path, module_id});
  const auto image = is_new ? symbols::PeFile::open(context_.process->open_own_file(path)) : nullptr;
  if (!image) return entry->second;
  if (const symbols::Assembly assembly(image); spell_guid(assembly.metadata().module_id()) == module_id)
    entry->second = context_.modules.pdb_search(context_.process, path).find(assembly);
  return entry->second;
}

symbols::JitModule::Lines Lines::of(const Tables& tables, const Tables::Code& code, const std::string& path) {
  constexpr std::uint64_t token_field = 4;
  const symbols::LineFinder lines = path.empty() ? nullptr : lines_of(path, tables.module_id(code));
  if (!lines) return {};
  const std::uint32_t row = value_at<std::uint32_t>(*context_.process, code.owner + token_field) & 0xff'ffff;
  return symbols::CodeSource{{{row, lines}}, read_sequence_points(*context_.process, code.sequence_points)};
}

}  // namespace sampler::unwind::mono
