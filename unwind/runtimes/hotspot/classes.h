#pragma once

#include <bitset>
#include <unordered_map>

#include "unwind/runtimes/hotspot/heap_layout.h"

namespace sampler::unwind::hotspot {

struct Class {
  using Offsets = std::map<std::string, std::uint32_t, std::less<>>;

  std::uint64_t address = 0;
  std::string name;
  const Class* super = nullptr;
  std::uint32_t shape = 0;  // the size of an instance, or the sizes of an array's header and items
  Offsets fields;           // its own, with those that the VM has added from JDK 21 on
  Offsets statics;          // in its `java.lang.Class`

  bool is_a(std::string_view other) const { return name == other || (super != nullptr && super->is_a(other)); }

  // 0 if it has none. Only the JDK's fields are known, so a program's own never hides one of those.
  std::uint32_t offset_of(std::string_view field) const;

  bool is_array() const { return shape >> 31 != 0; }
  std::uint32_t instance_size() const { return shape / 8 * 8; }
  std::uint32_t first_item() const { return shape >> 16 & 255; }
  std::uint32_t item_size() const { return 1U << shape % 4; }
};

// The VM's classes, with the tables of their fields.
class Classes {
 public:
  Classes(const attach::Process& process, const Layout& layout, const HeapLayout& heap)
      : process_(process), layout_(layout), heap_(heap) {}

  // Null if none is there.
  const Class* at(std::uint64_t address) { return at(address, 0); }
  std::string name_at(std::uint64_t address) const;

  // One that the VM itself uses, such as `java.lang.VirtualThread`. Null if there is none.
  const Class* well_known(std::string_view name);
  // Any in `jdk.internal.vm` that has been loaded, which takes longer.
  const Class* internal(std::string_view name);

  // Addresses are used again when classes are unloaded. Every `Class` ends here.
  void forget() { known_.clear(); }

 private:
  const Class* at(std::uint64_t address, int depth);
  void read_fields(Class& owner) const;

  const attach::Process& process_;
  const Layout& layout_;
  const HeapLayout& heap_;
  std::unordered_map<std::uint64_t, Class> known_;
  // These are never unloaded.
  std::map<std::string, std::uint64_t, std::less<>> well_known_;
  std::bitset<96> named_slots_;  // of the VM's table of those
  std::map<std::string, std::uint64_t, std::less<>> booted_;
  std::uint64_t newest_booted_ = 0;
};

}  // namespace sampler::unwind::hotspot
