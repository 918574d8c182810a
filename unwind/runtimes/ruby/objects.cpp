#include "unwind/runtimes/ruby/objects.h"

namespace sampler::unwind::ruby {

vm::Text text_in(attach::Bytes start, std::uint64_t address, const Layout& layout) {
  const std::uint64_t flags = word_in(start, 0);
  if (!has_type(flags, Type::string)) return {};
  if ((flags & place_flag) != 0) return {word_in(start, 24), word_in(start, 16)};
  return layout.version < 30200 ? vm::Text{address + 16, flags >> 14 & 31}
                                : vm::Text{address + 24, word_in(start, 16)};
}

vm::Text Objects::text(std::uint64_t string) const {
  if (!may_be_pointer(string)) return {};
  return text_in(value_at<std::array<std::uint8_t, string_size>>(process_, string), string, layout_);
}

std::uint64_t Objects::item(std::uint64_t array, std::uint64_t index) const {
  const auto [flags, klass, size, room, items] = value_at<std::array<std::uint64_t, 5>>(process_, array);
  const bool is_embedded = (flags & place_flag) != 0;
  const std::uint64_t count = !is_embedded ? size : flags >> 15 & (layout_.version < 30200 ? 3 : 127);
  if (!has_type(flags, Type::array) || index >= count) return 0;
  return word_at(process_, (is_embedded ? array + 16 : items) + 8 * index);
}

// The table is an array of arrays, which have a name and a symbol for each number. Above the operators, an id has
// its kind in its lowest bits.
vm::Text Objects::name_of_symbol(std::uint64_t id) const {
  constexpr std::uint64_t in_each_array = 512;
  const std::uint64_t number = id < 256 ? id : id >> 4;
  return text(item(item(word_at(process_, layout_.symbols), number / in_each_array), 2 * (number % in_each_array)));
}

bool Objects::is_named(std::uint64_t id, std::string_view name) const {
  const vm::Text own = name_of_symbol(id);
  std::array<std::uint8_t, 16> letters{};
  if (own.size != name.size() || own.size > letters.size()) return false;
  process_.read_memory(own.address, std::span(letters).first(own.size));
  return std::equal(name.begin(), name.end(), letters.begin());
}

// In 3.1 they are in a hash table. In 3.2 the class has a shape, and each shape adds one name to its parent's.
template <typename Predicate>
Objects::Variable Objects::find_variable(std::uint64_t klass, const Predicate& is_wanted_id) const {
  constexpr std::uint64_t most_variables = 128;
  if (layout_.version < 30200) {
    const std::uint64_t table = word_at(process_, word_at(process_, klass + 24) + 8);
    const auto [first, end, entries] = value_at<std::array<std::uint64_t, 3>>(process_, table + 32);
    for (std::uint64_t index = first; index < end && index - first < most_variables; ++index) {
      const auto [hash, key, value] = value_at<std::array<std::uint64_t, 3>>(process_, entries + 24 * index);
      if (is_wanted_id(key)) return {key, value};
    }
    return {};
  }
  struct Shape {
    std::uint64_t children = 0, name = 0;
    std::uint32_t count = 0, room = 0, kind = 0, parent = 0;
  };
  constexpr std::uint64_t shapes_in_vm = 376;
  const std::uint64_t shapes = word_at(process_, layout_.vm + shapes_in_vm);
  std::uint64_t id = word_at(process_, klass) >> 32;
  for (std::uint64_t steps = 0; id != 0 && steps < most_variables; ++steps) {
    const auto shape = value_at<Shape>(process_, shapes + id * sizeof(Shape));
    if (is_wanted_id(shape.name))
      return {shape.name, word_at(process_, word_at(process_, klass + 32) + 8 * (shape.count - std::uint64_t{1}))};
    id = shape.parent;
  }
  return {};
}

std::uint64_t Objects::id_of_variable(std::uint64_t klass, std::string_view name) const {
  return find_variable(klass, [&](std::uint64_t id) { return is_named(id, name); }).id;
}

// The name of one inside an anonymous module has that module's address.
Objects::Owner Objects::owner(std::uint64_t klass) const {
  const auto flags_of = [&](std::uint64_t object) {
    return may_be_pointer(object) ? word_at(process_, object) : 0;
  };
  const auto field_of = [&](std::uint64_t place) {
    if (layout_.version >= 30300) return word_at(process_, klass + place);
    return find_variable(klass, [&](std::uint64_t id) { return id == place; }).value;
  };
  std::uint64_t flags = flags_of(klass);
  const bool is_singleton = has_type(flags, Type::klass) && (flags & layout_.klass.is_singleton) != 0;
  if (is_singleton) {
    klass = field_of(layout_.klass.attached);
    flags = flags_of(klass);
  }
  if (!has_type(flags, Type::klass) && !has_type(flags, Type::module)) return {};
  const vm::Text path = text(field_of(layout_.klass.path));
  return value_at<char>(process_, path.address) != '#' ? Owner{path, is_singleton} : Owner();
}

}  // namespace sampler::unwind::ruby
