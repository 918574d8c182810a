#pragma once

#include "tests/fuzz/waits/images.h"
#include "unwind/runtimes/hotspot/heap_layout.h"

namespace sampler::test {

// A VM with wide references, in whose objects each field is a word.
class HotSpotImage : public MemoryImage {
 public:
  using Values = std::map<std::string, std::uint64_t>;

  HotSpotImage() {
    vm.pool = {.length = 8, .header_size = 16, .symbol_text = 2, .loader = 8};
    vm.thread_list = {0, 8};
    vm.thread = {0, 8, 0};
    vm.threads = add({0});
    objects.collections = {add({0}), add({0})};
    objects.klass = {16, 24, 32, 40, 48, 56, 64, 0, add({16}), 0, allocate(1024), add({0})};
    locks = {true, {16, 24, 32, 40, 48, 56}, {64, 72}, {0, 8, 16}, {}, {add({loader_}), 8, 72}};
  }

  // `statics` lie in a mirror that has nothing else.
  void define(const std::string& name, const std::string& super, const std::vector<std::string>& fields,
              const Values& statics = {}) {
    Type type = super.empty() ? Type() : types_.at(super);
    const std::uint64_t address = allocate(80);
    std::vector<std::uint64_t> pool = {address, 0};
    std::vector<std::uint64_t> mirror = {1, 0};
    const std::size_t count = fields.size() + statics.size();
    const std::uint64_t table = allocate(8 + 12 * count);
    const auto add_field = [&](const std::string& field, std::uint64_t access, std::uint64_t offset) {
      const std::uint64_t index = pool.size() - 2;
      put(table + 4 + 12 * index, access | index << 16);
      put(table + 12 + 12 * index, offset << 2);
      pool.push_back(symbol(field));
    };
    for (const std::string& field : fields)
      add_field(field, 0, type.offsets[field] = std::exchange(type.size, type.size + 8));
    for (const auto& [field, value] : statics) {
      add_field(field, 8, 8 * mirror.size());
      mirror.push_back(value);
    }
    const std::uint64_t shape = name.starts_with('[') ? 0x8018'0000 + (name == "[B" ? 0 : 3) : type.size;
    const std::array words = {symbol(name), loader_,   type.address, shape, add({add(mirror)}),
                              newest_,      add(pool), table,        count};
    for (std::size_t index = 0; index < words.size(); ++index) put(address + 8 * index, words.at(index));
    put(objects.klass.well_known + 8 * types_.size(), address);
    put(loader_, type.address = newest_ = address);
    if (name == "java.lang.Thread") put(objects.klass.thread, address);
    types_[name] = type;
  }

  std::uint64_t make(const std::string& name, const Values& values = {}) {
    const Type& type = types_.at(name);
    std::vector<std::uint64_t> words = {1, type.address};
    words.resize(type.size / 8);
    for (const auto& [field, value] : values) words[type.offsets.at(field) / 8] = value;
    return add(words);
  }

  void set(std::uint64_t object, const std::string& name, const std::string& field, std::uint64_t value) {
    put(object + types_.at(name).offsets.at(field), value);
  }

  std::uint64_t array(const std::string& name, std::uint64_t length, std::vector<std::uint64_t> items) {
    items.insert(items.begin(), {1, types_.at(name).address, length});
    return add(items);
  }

  unwind::hotspot::Layout vm = {25};
  unwind::hotspot::HeapLayout objects;
  unwind::hotspot::LockLayout locks;

 private:
  struct Type {
    std::uint64_t address = 0;
    std::uint64_t size = 16;
    Values offsets;
  };

  std::uint64_t symbol(const std::string& text) {
    return add_bytes(std::string{static_cast<char>(text.size()), 0} + text);
  }

  std::map<std::string, Type> types_;
  std::uint64_t loader_ = add({0, 0});
  std::uint64_t newest_ = 0;
};

}  // namespace sampler::test
