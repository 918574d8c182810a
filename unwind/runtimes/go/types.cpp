#include "unwind/runtimes/go/types.h"

#include "unwind/runtimes/target_memory.h"

// The layouts are those of Go's internal/abi/type.go.
namespace sampler::unwind::go {
namespace {

namespace descriptor {
enum : std::uint8_t { flags = 20, kind = 23, name = 40, pointee = 48, fields = 56, field_count = 64 };
}

std::uint8_t kind_of(const attach::Process& process, std::uint64_t type) {
  return value_at<std::uint8_t>(process, type + descriptor::kind) & 31;
}

// A byte of flags, the length, and the text.
std::string encoded_name_at(const attach::Process& process, std::uint64_t address) {
  constexpr std::size_t longest = 256;
  const std::vector<std::uint8_t> bytes = process.read_bytes(address, longest);
  attach::ByteReader reader(bytes, 1);
  const attach::Bytes text = reader.take(reader.uleb());
  const bool is_plain = std::ranges::none_of(text, [](std::uint8_t letter) { return letter < ' '; });
  return is_plain ? std::string(text.begin(), text.end()) : "";
}

}  // namespace

Fields fields_of(const attach::Process& process, std::uint64_t type) {
  constexpr std::uint8_t pointer_kind = 22;
  constexpr std::uint8_t struct_kind = 25;
  constexpr std::uint64_t most_fields = 256;
  if (kind_of(process, type) == pointer_kind) type = word_at(process, type + descriptor::pointee);
  const std::uint64_t count = word_at(process, type + descriptor::field_count);
  if (kind_of(process, type) != struct_kind || count > most_fields) return {};
  const std::vector<std::uint64_t> words =
      words_at(process, word_at(process, type + descriptor::fields), 3 * count);
  Fields fields;
  for (std::size_t at = 0; at + 3 <= words.size(); at += 3)
    fields.emplace(encoded_name_at(process, words[at]), Field{words[at + 2], words[at + 1]});
  return fields;
}

std::string name_of_type(const attach::Process& process, symbols::AddressRange types, std::uint64_t type) {
  // A type shares its name with the pointer to it.
  constexpr std::uint8_t has_extra_star = 2;
  const std::uint64_t address = types.start + value_at<std::uint32_t>(process, type + descriptor::name);
  if (!types.contains(type) || !types.contains(address)) return {};
  std::string name = encoded_name_at(process, address);
  if ((value_at<std::uint8_t>(process, type + descriptor::flags) & has_extra_star) == 0) return name;
  return name.starts_with('*') ? name.substr(1) : "";
}

}  // namespace sampler::unwind::go
