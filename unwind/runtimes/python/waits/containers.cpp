#include "unwind/runtimes/python/waits/heap.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {
namespace {

constexpr std::uint64_t most_entries = 1U << 18;
constexpr std::uint64_t most_set_slots = 1U << 23;

// As indexes of words.
enum DictWord : std::uint8_t { dict_keys = 4, dict_values, dict_words };
enum SetWord : std::uint8_t { set_mask = 4, set_table, set_words };

struct KeysHeader {
  std::uint64_t references = 0;
  std::uint8_t log_size = 0;
  std::uint8_t log_index_bytes = 0;
  std::uint8_t has_only_strings = 0;  // else each entry starts with a hash
  std::uint32_t version = 0;
  std::uint64_t usable = 0;
  std::uint64_t entries = 0;
};

// Before 3.11.
struct OldKeysHeader {
  std::uint64_t references = 0;
  std::uint64_t size = 0;
  std::uint64_t lookup = 0;
  std::uint64_t usable = 0;
  std::uint64_t entries = 0;
};

}  // namespace

std::vector<std::uint64_t> Heap::tuple(std::uint64_t object, std::size_t most) {
  if (!is_a(object, "tuple")) return {};
  return words(frame_layout.fields_of(object) + layout.tuple_items,
               std::min<std::uint64_t>(field(object, first_field), most));
}

std::vector<std::uint64_t> Heap::set(std::uint64_t object) {
  constexpr std::uint64_t slots_at_once = 4096;
  constexpr std::uint64_t hash_of_removed = UINT64_MAX;
  const std::vector<std::uint64_t> header = words(frame_layout.fields_of(object), set_words);
  std::vector<std::uint64_t> members;
  if (header.size() < set_words || !is_a(object, "set")) return members;
  const std::uint64_t slots = std::min(header[set_mask] + 1, most_set_slots);
  for (std::uint64_t first = 0; first < slots; first += slots_at_once) {
    const auto table = words(header[set_table] + 16 * first, 2 * std::min(slots - first, slots_at_once));
    for (std::size_t at = 0; at + 1 < table.size(); at += 2) {
      if (table[at] != 0 && table[at + 1] != hash_of_removed) members.push_back(table[at]);
    }
  }
  return members;
}

// The entries follow a table of their indexes.
Heap::KeyTable Heap::key_table(std::uint64_t keys) {
  if (frame_layout.minor < 11) {
    const auto header = attach::ByteReader(bytes(keys, sizeof(OldKeysHeader))).read<OldKeysHeader>();
    const std::uint64_t index_size = header.size <= UINT8_MAX ? 1 : header.size <= UINT16_MAX ? 2 : 4;
    return {keys + sizeof header + index_size * header.size, header.entries, 3};
  }
  const auto header = attach::ByteReader(bytes(keys, sizeof(KeysHeader))).read<KeysHeader>();
  return {keys + sizeof header + (std::uint64_t{1} << header.log_index_bytes % 32), header.entries,
          header.has_only_strings != 0 ? 2U : 3U};
}

// The instances of a class share its keys, and each has only an array of values.
Heap::Items Heap::entries(std::uint64_t keys, std::uint64_t values) {
  const auto [start, all, width] = key_table(keys);
  const std::uint64_t count = std::min(all, most_entries);
  const auto table = words(start, width * count);
  std::vector<std::uint64_t> split = values != 0 ? words(values + layout.first_value, count) : decltype(split)();
  if (values != 0 && layout.values == HeapLayout::Values::after_header)
    split.resize(static_cast<std::uint8_t>(word(values)));  // its capacity
  Items items;
  for (std::size_t index = 0; index < table.size() / width; ++index) {
    const std::size_t end = width * (index + 1);
    const std::uint64_t value = values == 0 ? table[end - 1] : index < split.size() ? split[index] : 0;
    if (value != 0) items.push_back({table[end - 2], value});
  }
  return items;
}

Heap::Items Heap::dict(std::uint64_t object) {
  if (!is_a(object, "dict")) return {};
  const std::vector<std::uint64_t> header = words(frame_layout.fields_of(object), dict_words);
  return header.size() == dict_words ? entries(header[dict_keys], header[dict_values]) : Items();
}

Heap::Items Heap::attributes(std::uint64_t object) {
  constexpr std::uint64_t has_inline_values = 1U << 2;
  constexpr std::uint64_t has_managed_dict = 1U << 4;
  const std::uint64_t managed_dict = frame_layout.is_free_threaded ? 8 : 24;  // before the object, as is the next
  constexpr std::uint64_t own_values = 32;
  const Type& type = type_of(object);
  if (frame_layout.minor < 11 || (type.flags & has_managed_dict) == 0)
    return type.dict_offset > 0 ? dict(word(object + type.dict_offset)) : Items();
  const std::uint64_t managed = word(object - managed_dict);
  if (may_be_pointer(managed)) return dict(managed);
  std::uint64_t values = 0;
  switch (layout.values) {
    case HeapLayout::Values::own_pointer: values = word(object - own_values); break;
    case HeapLayout::Values::tagged_pointer: values = managed + 1; break;
    case HeapLayout::Values::after_header:
      values = (type.flags & has_inline_values) != 0 ? frame_layout.fields_of(object) + type.native_size : 0;
      break;
  }
  return may_be_pointer(values) ? entries(field(type_address(object), layout.shared_keys), values) : Items();
}

std::uint64_t Heap::find(const Items& items, std::string_view key) {
  spend(items.size() / 64);
  const auto item = std::ranges::find_if(items, [&](const Item& each) { return name(each.key) == key; });
  return item != items.end() ? item->value : 0;
}

}  // namespace sampler::unwind::python
