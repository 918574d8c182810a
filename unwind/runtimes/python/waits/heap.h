#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "unwind/runtimes/python/waits/heap_layout.h"

namespace sampler::unwind::python {

// Reads objects by their addresses. What is not of the kind that is asked for gives 0 or nothing. It keeps pages,
// types and the names of attributes, so it serves one reading only.
class Heap {
 public:
  struct Type {
    std::string name;               // "_thread.lock", or for a class only "Account"
    std::string native_name;        // of its nearest base that is not written in Python, or its own
    std::uint64_t native_size = 0;  // counted as offsets are
    std::uint64_t flags = 0;
    std::int64_t dict_offset = 0;
    bool has_items = false;  // so its instances differ in size
  };

  struct Item {
    std::uint64_t key = 0;
    std::uint64_t value = 0;
  };
  using Items = std::vector<Item>;

  // After `most_reads`, of which a long one counts as several, all memory seems unreadable. That ends every loop.
  Heap(const attach::Process& of, const Layout& frames, const HeapLayout& objects, std::uint64_t most_reads)
      : process(of), frame_layout(frames), layout(objects), reads_left_(most_reads) {}

  bool is_spent() const { return reads_left_ == 0; }
  void spend(std::uint64_t reads) { reads_left_ -= std::min(reads, reads_left_); }

  void forget_pages() { pages_.clear(); }

  std::vector<std::uint8_t> bytes(std::uint64_t address, std::size_t most);
  std::vector<std::uint64_t> words(std::uint64_t address, std::size_t most);
  std::uint64_t word(std::uint64_t address);
  std::uint64_t field(std::uint64_t object, std::uint64_t offset) {
    return word(frame_layout.fields_of(object) + offset);
  }

  // One with no name unless the object is alive.
  const Type& type_of(std::uint64_t object);
  bool is_a(std::uint64_t object, std::string_view native_name) {
    return type_of(object).native_name == native_name;
  }

  std::string text(std::uint64_t object);
  // The same for a string that outlives the reading.
  const std::string& name(std::uint64_t object);
  std::uint64_t number(std::uint64_t object);

  // The rest are in containers.cpp.

  std::vector<std::uint64_t> tuple(std::uint64_t object, std::size_t most);
  std::vector<std::uint64_t> set(std::uint64_t object);
  Items dict(std::uint64_t object);
  // Of an instance or a module. Those in `__slots__` and those of its class are not among them.
  Items attributes(std::uint64_t object);

  std::uint64_t find(const Items& items, std::string_view key);
  std::uint64_t attribute(std::uint64_t object, std::string_view key) { return find(attributes(object), key); }

  const attach::Process& process;
  const Layout& frame_layout;
  const HeapLayout& layout;

 private:
  std::size_t copy(std::uint64_t address, std::span<std::uint8_t> into);
  std::uint64_t type_address(std::uint64_t object);
  Type read_type(std::uint64_t address);
  struct KeyTable {
    std::uint64_t entries = 0;
    std::uint64_t count = 0;
    std::size_t width = 0;  // in words; an entry ends with its key and its value
  };

  KeyTable key_table(std::uint64_t keys);
  Items entries(std::uint64_t keys, std::uint64_t values);

  std::uint64_t reads_left_;
  std::unordered_map<std::uint64_t, std::vector<std::uint8_t>> pages_;
  std::unordered_map<std::uint64_t, Type> types_;
  std::unordered_map<std::uint64_t, std::string> names_;
};

// Where many objects have the one that they wrap, or their length.
constexpr std::uint64_t first_field = 16;

}  // namespace sampler::unwind::python
