#include "unwind/runtimes/hotspot/published.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {
namespace {

constexpr std::size_t most_entries = 4096;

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

Flags read_flags(const attach::Process& process, const Finder& find) {
  const auto of_flag = [&](const std::string& part) { return find("JVMFlag" + part, "Flag" + part); };
  const std::uint64_t stride = std::clamp<std::uint64_t>(of_flag(""), 8, 256);
  const std::uint64_t count = std::min(word_at(process, of_flag("::numFlags")), most_entries);
  const std::vector<std::uint8_t> table = process.read_bytes(word_at(process, of_flag("::flags")), count * stride);
  const std::uint64_t name = of_flag("::_name");
  const std::uint64_t value = of_flag("::_addr");
  std::vector<std::uint64_t> addresses(count);
  for (std::size_t index = 0; index < count; ++index) addresses[index] = word_in(table, index * stride + value);
  std::vector<std::uint8_t> values(count);
  process.read_each(addresses, values);
  Flags flags;
  for (std::size_t index = 0; index < count; ++index) {
    if (values[index] == 1) flags.insert(name_at(process, word_in(table, index * stride + name)));
  }
  return flags;
}

}  // namespace sampler::unwind::hotspot
