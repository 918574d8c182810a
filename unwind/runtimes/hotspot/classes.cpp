#include "unwind/runtimes/hotspot/classes.h"

#include "unwind/runtimes/hotspot/methods.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {
namespace {

constexpr std::size_t most_classes = 20'000;

struct FieldRecord {
  std::uint32_t name = 0;  // an index into the constant pool, or into the VM's own symbols if it is injected
  std::uint32_t offset = 0;
  std::uint32_t access = 0;
  bool is_injected = false;
};

// Access, name, signature, initial value, and two halves of an offset with a tag.
FieldRecord read_fixed_field(attach::ByteReader& table) {
  constexpr std::uint16_t is_injected = 0x400;
  const auto parts = table.read<std::array<std::uint16_t, 6>>();
  return {parts[1], (std::uint32_t{parts[5]} << 16 | parts[4]) >> 2, parts[0], (parts[0] & is_injected) != 0};
}

// Name, signature, offset, access and flags. Some flags say that one more number follows.
FieldRecord read_packed_field(attach::ByteReader& table, const Layout& layout) {
  constexpr std::uint32_t is_injected = 2;
  constexpr std::array<std::uint32_t, 3> has_more = {1, 4, 16};
  std::array<std::uint32_t, 5> parts{};
  for (std::uint32_t& part : parts) part = read_packed(table, layout);
  for (const std::uint32_t flag : has_more) {
    if ((parts[4] & flag) != 0) read_packed(table, layout);
  }
  return {parts[0], parts[2], parts[3], (parts[4] & is_injected) != 0};
}

}  // namespace

std::uint32_t Class::offset_of(std::string_view field) const {
  const auto found = fields.find(field);
  return found != fields.end() ? found->second : super != nullptr ? super->offset_of(field) : 0;
}

std::string Classes::name_at(std::uint64_t address) const {
  return class_name_of(symbol_at(process_, layout_, word_at(process_, address + layout_.pool.class_name)));
}

void Classes::read_fields(Class& owner) const {
  constexpr std::uint32_t most_fields = 256;
  constexpr std::size_t longest_record = 40;
  constexpr std::uint32_t is_static = 8;
  const std::uint64_t pool = word_at(process_, owner.address + heap_.klass.pool) + layout_.pool.header_size;
  const std::uint64_t array = word_at(process_, owner.address + heap_.klass.fields);
  const std::vector<std::uint8_t> bytes = process_.read_bytes(array + 4, most_fields * longest_record);
  attach::ByteReader table(bytes);
  std::uint32_t count = heap_.has_field_streams
                            ? read_packed(table, layout_)
                            : value_at<std::uint16_t>(process_, owner.address + heap_.klass.field_count);
  if (heap_.has_field_streams) count += read_packed(table, layout_);
  // Records of a fixed size do not count the injected fields, which follow them.
  const std::uint32_t room = heap_.has_field_streams ? count : value_at<std::uint32_t>(process_, array) / 6;
  for (std::uint32_t index = 0; index < std::min(std::max(count, room), most_fields) && table.ok(); ++index) {
    const FieldRecord field = heap_.has_field_streams ? read_packed_field(table, layout_) : read_fixed_field(table);
    if (index >= count && !field.is_injected) break;
    const std::uint64_t slot = (field.is_injected ? heap_.klass.vm_symbols : pool) + 8 * std::uint64_t{field.name};
    ((field.access & is_static) != 0 ? owner.statics : owner.fields)
        .emplace(symbol_at(process_, layout_, word_at(process_, slot)), field.offset);
  }
}

const Class* Classes::at(std::uint64_t address, int depth) {
  constexpr int deepest = 64;
  if (const auto found = known_.find(address); found != known_.end())
    return found->second.name.empty() ? nullptr : &found->second;
  if (!may_be_pointer(address) || depth > deepest || known_.size() >= most_classes) return nullptr;
  // It has no name until it is whole, so a class cannot be its own ancestor.
  Class& entry = known_[address];
  Class read = {address, name_at(address), nullptr, value_at<std::uint32_t>(process_, address + heap_.klass.shape)};
  if (read.name.empty() || read.is_array() != read.name.starts_with('[')) return nullptr;
  if (!read.is_array()) {
    const std::uint64_t pool = word_at(process_, address + heap_.klass.pool);
    if (word_at(process_, pool + layout_.pool.holder) != address) return nullptr;
    read.super = at(word_at(process_, address + heap_.klass.super), depth + 1);
    if (read.name.starts_with("java.") || read.name.starts_with("jdk.internal.")) read_fields(read);
  }
  entry = std::move(read);
  return &entry;
}

// A VM that is starting fills its table one class at a time.
const Class* Classes::well_known(std::string_view name) {
  if (!well_known_.contains(name)) {
    const std::vector<std::uint64_t> table = words_at(process_, heap_.klass.well_known, named_slots_.size());
    for (std::size_t slot = 0; slot < table.size(); ++slot) {
      if (table[slot] != 0 && !named_slots_[slot]) well_known_.emplace(name_at(table[slot]), table[slot]);
      named_slots_[slot] = table[slot] != 0;
    }
  }
  const auto found = well_known_.find(name);
  return found != well_known_.end() ? at(found->second) : nullptr;
}

// A loader lists its newest class first.
const Class* Classes::internal(std::string_view name) {
  constexpr std::size_t most = 50'000;
  if (!booted_.contains(name)) {
    const std::uint64_t loader = word_at(process_, word_at(process_, heap_.klass.thread) + layout_.pool.loader);
    std::uint64_t address = word_at(process_, loader + heap_.klass.first_of_loader);
    const std::uint64_t listed = std::exchange(newest_booted_, address);
    for (std::size_t count = 0; count < most && address != listed && may_be_pointer(address); ++count) {
      if (std::string each = name_at(address); each.starts_with("jdk.internal.vm."))
        booted_.emplace(std::move(each), address);
      address = word_at(process_, address + heap_.klass.next);
    }
  }
  const auto found = booted_.find(name);
  return found != booted_.end() ? at(found->second) : nullptr;
}

}  // namespace sampler::unwind::hotspot
