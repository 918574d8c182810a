#include "unwind/runtimes/python/waits/heap.h"

#include "unwind/runtimes/python/objects.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {
namespace {

constexpr std::uint64_t bytes_per_read = 256;
constexpr std::size_t longest_name = 256;

namespace type_field {
constexpr std::uint64_t name = 24;
constexpr std::uint64_t instance_size = 32;
constexpr std::uint64_t item_size = 40;
constexpr std::uint64_t flags = 168;
constexpr std::uint64_t base = 256;
constexpr std::uint64_t dict_offset = 288;
constexpr std::uint64_t end = 296;
}  // namespace type_field

}  // namespace

// Objects that were made together lie together, and a page costs hardly more to read than a word.
std::size_t Heap::copy(std::uint64_t address, std::span<std::uint8_t> into) {
  constexpr std::size_t page_size = 4096;
  constexpr std::size_t most_pages = 1024;
  spend(1 + into.size() / bytes_per_read);
  if (into.size() > page_size) return process.read_memory(address, into);
  if (pages_.size() > most_pages) forget_pages();
  std::size_t done = 0;
  while (done < into.size()) {
    const auto [page, is_new] = pages_.try_emplace((address + done) / page_size * page_size);
    if (is_new) page->second = process.read_bytes(page->first, page_size);
    const attach::Bytes rest = attach::slice(page->second, (address + done) % page_size);
    if (rest.empty()) break;
    const std::size_t size = std::min(rest.size(), into.size() - done);
    std::memcpy(into.data() + done, rest.data(), size);
    done += size;
  }
  return done;
}

std::vector<std::uint8_t> Heap::bytes(std::uint64_t address, std::size_t most) {
  if (is_spent() || address == 0) return {};
  std::vector<std::uint8_t> found(most);
  found.resize(copy(address, found));
  return found;
}

std::vector<std::uint64_t> Heap::words(std::uint64_t address, std::size_t most) {
  if (is_spent() || !may_be_pointer(address)) return {};
  std::vector<std::uint64_t> found(most);
  found.resize(copy(address, {reinterpret_cast<std::uint8_t*>(found.data()), 8 * most}) / 8);
  return found;
}

std::uint64_t Heap::word(std::uint64_t address) {
  std::array<std::uint8_t, 8> found{};
  if (!is_spent() && may_be_pointer(address)) copy(address, found);
  return word_in(found, 0);
}

std::uint64_t Heap::type_address(std::uint64_t object) {
  constexpr std::uint64_t type_in_object = 8;
  ObjectStart start{};
  if (!is_spent() && may_be_pointer(object))
    copy(object, {reinterpret_cast<std::uint8_t*>(start.data()), sizeof start});
  return is_alive(start, frame_layout) ? field(object, type_in_object) : 0;
}

// The name of a class has no module in it, and that of an extension's type has. The built-in ones are static.
Heap::Type Heap::read_type(std::uint64_t address) {
  constexpr std::uint64_t is_on_heap = 1U << 9;
  constexpr int most_bases = 32;
  Type type;
  for (int depth = 0; depth < most_bases && may_be_pointer(address); ++depth) {
    const std::vector<std::uint8_t> fields = bytes(frame_layout.fields_of(address), type_field::end);
    const std::string own_name(attach::text_at(bytes(word_in(fields, type_field::name), longest_name), 0));
    const std::uint64_t flags = word_in(fields, type_field::flags);
    if (own_name.empty()) return {};
    if (depth == 0)
      type = {own_name, {}, 0, flags, static_cast<std::int64_t>(word_in(fields, type_field::dict_offset))};
    if ((flags & is_on_heap) == 0 || own_name.find('.') != std::string::npos) {
      type.native_name = own_name;
      type.native_size = word_in(fields, type_field::instance_size) - frame_layout.fields_of(0);
      type.has_items = word_in(fields, type_field::item_size) != 0;
      return type;
    }
    address = word_in(fields, type_field::base);
  }
  return {};
}

const Heap::Type& Heap::type_of(std::uint64_t object) {
  const auto [entry, is_new] = types_.try_emplace(type_address(object));
  if (is_new) entry->second = read_type(entry->first);
  return entry->second;
}

std::string Heap::text(std::uint64_t object) {
  if (type_of(object).name != "str") return {};
  const std::uint64_t fields = frame_layout.fields_of(object);
  const TextShape shape = shape_of(bytes(fields, text_header_size), frame_layout);
  return decode_text(bytes(fields + shape.start, std::min(shape.size, shape.width * longest_name)), shape.width);
}

const std::string& Heap::name(std::uint64_t object) {
  const auto [entry, is_new] = names_.try_emplace(is_spent() ? 0 : object);
  if (is_new) entry->second = text(entry->first);
  return entry->second;
}

std::uint64_t Heap::number(std::uint64_t object) {
  constexpr unsigned digit_bits = 30;
  constexpr std::uint64_t most_digits = 3;
  if (!is_a(object, "int")) return 0;
  const std::uint64_t count = field(object, first_field) >> layout.digit_count_shift;
  if (count > most_digits) return 0;
  const std::vector<std::uint8_t> digits = bytes(frame_layout.fields_of(object) + first_field + 8, 4 * count);
  attach::ByteReader reader(digits);
  std::uint64_t value = 0;
  for (std::uint64_t index = 0; index < count; ++index)
    value |= std::uint64_t{reader.read<std::uint32_t>()} << index * digit_bits;
  return value;
}

}  // namespace sampler::unwind::python
