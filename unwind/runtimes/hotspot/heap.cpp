#include "unwind/runtimes/hotspot/heap.h"

#include <thread>

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {

Object Heap::at(std::uint64_t address) {
  constexpr unsigned class_shift_in_mark = 42;
  Object object = {address};
  if (!may_be_pointer(address) || process_.read_memory(address, object.start) < 8) return {};
  const std::uint64_t second = word_in(object.start, 8);
  const std::uint64_t narrow =
      layout_.has_compact_headers ? word_in(object.start, 0) >> class_shift_in_mark : second & UINT32_MAX;
  object.type = classes_.at(layout_.has_narrow_classes
                                ? layout_.narrow_class.base + (narrow << layout_.narrow_class.shift % 16)
                                : second);
  return object ? object : Object();
}

std::uint64_t Heap::bits_at(const Object& object, std::uint64_t offset, std::size_t size) const {
  std::uint64_t bits = 0;
  if (offset == 0) return 0;
  if (offset + size <= object.start.size()) {
    std::memcpy(&bits, &object.start[offset], size);
  } else {
    process_.read_memory(object.address + offset, {reinterpret_cast<std::uint8_t*>(&bits), size});
  }
  return bits;
}

std::uint64_t Heap::address_in(const Object& object, std::string_view field) const {
  return references_.follow(bits_at(object, object.offset_of(field), layout_.reference_size()));
}

std::uint64_t Heap::address_of_static(const Class* owner, std::string_view name) const {
  if (owner == nullptr) return 0;
  const auto found = owner->statics.find(name);
  return found != owner->statics.end() ? mirror_of(owner->address) + found->second : 0;
}

Object Heap::static_field(const Class* owner, std::string_view name) {
  const std::uint64_t address = address_of_static(owner, name);
  return address != 0 ? at(references_.in_field(address)) : Object();
}

std::string Heap::text_of(const Object& string) {
  constexpr std::uint64_t longest = 1024;
  const Object array = string.is_a("java.lang.String") ? field(string, "value") : string;
  if (!array || !array.type->is_array()) return {};
  const std::uint64_t size = std::min(bits_at(array, layout_.array_length(), 4) * array.type->item_size(), longest);
  const std::uint64_t width = value<std::uint8_t>(string, "coder") != 0 ? 2 : array.type->item_size();
  const attach::Bytes copied = attach::slice(array.start, array.type->first_item(), size);
  return copied.size() == size
             ? decode_text(copied, width)
             : decode_text(process_.read_bytes(array.address + array.type->first_item(), size), width);
}

std::vector<std::uint64_t> Heap::items_of(const Object& array, std::size_t most, Share share) const {
  if (!array || !array.type->name.starts_with("[L")) return {};
  const std::uint64_t count = std::min(bits_at(array, layout_.array_length(), 4), most);
  const std::vector<std::uint8_t> bytes =
      process_.read_bytes(array.address + array.type->first_item(), count * layout_.reference_size());
  std::vector<std::uint64_t> items;
  for (std::size_t index = share.first; index < bytes.size() / layout_.reference_size(); index += share.step) {
    attach::ByteReader reader(bytes, index * layout_.reference_size());
    const std::uint64_t item =
        layout_.has_narrow_oops ? reader.read<std::uint32_t>() : reader.read<std::uint64_t>();
    if (const std::uint64_t address = references_.follow(item)) items.push_back(address);
  }
  return items;
}

bool Heap::read_steadily(attach::Duration patience, const std::function<void()>& read) {
  for (const attach::Time deadline = attach::Clock::now() + patience;;) {
    if (const auto epoch = references_.epoch()) {
      read();
      if (references_.epoch() == epoch) return true;
    }
    // What was taken for a class may have been something else.
    classes_.forget();
    if (attach::Clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace sampler::unwind::hotspot
