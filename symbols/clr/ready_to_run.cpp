#include "symbols/clr/ready_to_run.h"

#include <bit>

#include "symbols/clr/compiler_records.h"
#include "symbols/clr/signatures.h"

namespace sampler::symbols {
namespace {

// The count of low bits that are set is the count of further bytes.
std::uint32_t read_varint(ByteReader& reader, bool is_signed = false) {
  const std::uint8_t first = reader.byte();
  const int more = std::countr_one(first);
  if (more >= 4) return reader.read<std::uint32_t>();
  std::uint32_t value = first;
  for (int index = 1; index <= more; ++index) value |= std::uint32_t{reader.byte()} << 8 * index;
  const int unused = 24 - 8 * more;
  if (is_signed)
    return static_cast<std::uint32_t>(static_cast<std::int32_t>(value << unused) >> (unused + more + 1));
  return value >> (more + 1);
}

std::uint32_t read_index(Bytes indexes, std::uint64_t number, unsigned size_code) {
  ByteReader reader(indexes, number << std::min(size_code, 2U));
  return size_code == 0   ? reader.byte()
         : size_code == 1 ? reader.read<std::uint16_t>()
                          : reader.read<std::uint32_t>();
}

// The low bits tell of fixups.
std::uint32_t read_function_index(ByteReader& reader) {
  const std::uint32_t value = read_varint(reader);
  return value >> ((value & 1) != 0 ? 2 : 1);
}

// A sparse array. Each 16 of its elements are a binary tree.
class SparseArray {
 public:
  explicit SparseArray(Bytes bytes) {
    ByteReader header(bytes);
    sizes_ = read_varint(header);
    blocks_ = slice(bytes, header.offset());
  }

  std::uint32_t size() const { return sizes_ >> 2; }

  // A reader that stands at the element, unless that is absent.
  std::optional<ByteReader> element(std::uint32_t index) const {
    if (index >= size()) return std::nullopt;
    ByteReader tree(blocks_, read_index(blocks_, index / 16, sizes_ & 3));
    for (unsigned bit = 8; bit > 0; bit >>= 1) {
      const std::uint64_t node = tree.offset();
      const std::uint32_t value = read_varint(tree);
      const bool goes_right = (index & bit) != 0;
      if ((value & (goes_right ? 2 : 1)) == 0) {
        if (value != (index & 15) << 2) tree.fail();
        break;
      }
      if (goes_right) tree.seek(node + (value >> 2));
    }
    return tree.ok() ? std::optional(tree) : std::nullopt;
  }

  Bytes from(std::uint64_t offset) const { return slice(blocks_, offset); }

 private:
  std::uint32_t sizes_ = 0;
  Bytes blocks_;
};

}  // namespace

ReadyToRun::ReadyToRun(const Assembly& assembly) : assembly_(assembly) {
  enum Section { definitions = 103, debug_records = 105, thunks = 106, instances = 109, cold_parts = 120 };
  constexpr std::uint32_t signature = 0x525452;
  const PeFile& file = assembly.file();
  ByteReader clr_header(file.directory(PeFile::Directory::clr), 64);
  ByteReader header(file.loaded_at(clr_header.read<std::uint32_t>()));
  if (header.read<std::uint32_t>() != signature) return;
  version_ = header.read<std::uint16_t>();
  header.seek(12);
  std::array<Bytes, 2> entry_points;
  for (auto left = std::min(header.read<std::uint32_t>(), 256U); left > 0; --left) {
    const auto [kind, address, size] = header.read<std::array<std::uint32_t, 3>>();
    if (kind == definitions || kind == instances)
      entry_points.at(kind == instances ? 1 : 0) = file.loaded_at(address);
    if (kind == debug_records) debug_records_ = file.loaded_at(address);
    if (kind == thunks) thunks_ = {address, std::uint64_t{address} + size};
    if (kind == cold_parts) is_whole_ = false;
  }
  add_definitions(entry_points[0]);
  add_instances(entry_points[1]);
  sort_by_start(entries_);
}

void ReadyToRun::add_definitions(Bytes array) {
  const SparseArray definitions(array);
  const std::uint32_t count = std::min(definitions.size(), assembly_.metadata().row_count(Metadata::method_def));
  for (std::uint32_t index = 0; index < count; ++index) {
    if (auto element = definitions.element(index)) entries_.push_back({read_function_index(*element), index + 1});
  }
}

// A hash table. Its buckets lie one after another, and hold a byte of the hash and a distance for each entry.
void ReadyToRun::add_instances(Bytes table) {
  constexpr std::size_t most_entries = 2'000'000;
  const std::uint8_t sizes = ByteReader(table).byte();
  const Bytes buckets = slice(table, 1);
  const std::uint32_t end = read_index(buckets, std::uint64_t{1} << (sizes >> 2 & 31), sizes & 3);
  for (ByteReader reader(buckets, read_index(buckets, 0, sizes & 3)); is_whole_ && reader.offset() < end;) {
    reader.byte();
    const auto here = static_cast<std::uint32_t>(reader.offset());
    const Bytes signature = slice(buckets, here + read_varint(reader, true));
    ByteReader entry(signature);
    skip_method_signature(entry);
    entries_.push_back({read_function_index(entry), 0, signature});
    is_whole_ = reader.ok() && entry.ok() && entries_.size() < most_entries;
  }
}

std::optional<ReadyToRun::Method> ReadyToRun::method_of(std::size_t function) const {
  const auto above = first_above(entries_, function);
  if (above == entries_.begin()) return std::nullopt;
  const Entry& entry = *std::prev(above);
  if (!is_whole_ && entry.start != function) return std::nullopt;
  std::optional<Method> method =
      !entry.signature.empty() ? read_method_signature(entry.signature, assembly_)
                               : Method{assembly_.type_name(Metadata::type_def, assembly_.owner_of(entry.row)),
                                        std::string(assembly_.method_name(entry.row)), entry.row};
  if (method) method->first_function = entry.start;
  return method;
}

// A method whose record equals an earlier one has only the distance back to that.
std::vector<IlPlace> ReadyToRun::il_places(const Method& method) const {
  constexpr std::uint16_t of_dotnet_10 = 16;
  const SparseArray records(debug_records_);
  auto element = version_ <= of_dotnet_10 ? records.element(method.first_function) : std::nullopt;
  if (!element) return {};
  const std::uint64_t start = element->offset();
  const std::uint32_t distance = read_varint(*element);
  return read_il_places(records.from(distance != 0 ? start - distance : element->offset()),
                        version_ == of_dotnet_10);
}

}  // namespace sampler::symbols
