#pragma once

#include <functional>

#include "attach/base/clock.h"
#include "unwind/runtimes/hotspot/classes.h"
#include "unwind/runtimes/hotspot/references.h"

namespace sampler::unwind::hotspot {

// A copy of the start of a Java object. One that is null or cannot be read has no type, and all its fields are 0.
struct Object {
  std::uint64_t address = 0;
  const Class* type = nullptr;
  std::array<std::uint8_t, 192> start{};

  explicit operator bool() const { return type != nullptr; }
  bool is_a(std::string_view name) const { return type != nullptr && type->is_a(name); }
  std::uint32_t offset_of(std::string_view field) const { return type != nullptr ? type->offset_of(field) : 0; }
};

// Every so many items of an array.
struct Share {
  std::size_t first = 0;
  std::size_t step = 1;
};

// Reads objects by the names of their fields, while the program and its collector run on.
class Heap {
 public:
  Heap(const attach::Process& process, const Layout& vm, const HeapLayout& layout)
      : process_(process),
        vm_(vm),
        layout_(layout),
        references_(process, layout),
        classes_(own_classes_.emplace(process, vm, layout_)) {}
  // The same heap through another way to its memory. The classes are still those of `source`.
  Heap(const attach::Process& process, Heap& source)
      : process_(process),
        vm_(source.vm_),
        layout_(source.layout_),
        references_(process, layout_),
        classes_(source.classes_) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  const attach::Process& process() const { return process_; }
  const Layout& vm() const { return vm_; }
  const HeapLayout& layout() const { return layout_; }
  const References& references() const { return references_; }
  Classes& classes() { return classes_; }

  Object at(std::uint64_t address);
  // From a field of one of the VM's own records.
  Object in_handle(std::uint64_t address) {
    return at(vm_.has_handles() ? references_.in_handle(address) : references_.in_word(address));
  }
  std::uint64_t mirror_of(std::uint64_t type) const {
    return vm_.version > 8 ? references_.in_handle(type + layout_.klass.mirror)
                           : references_.in_word(type + layout_.klass.mirror);
  }

  template <typename Value>
  Value value(const Object& object, std::string_view field) const {
    return static_cast<Value>(bits_at(object, object.offset_of(field), sizeof(Value)));
  }
  std::uint64_t address_in(const Object& object, std::string_view field) const;
  Object field(const Object& object, std::string_view name) { return at(address_in(object, name)); }

  // 0 if it has none of that name.
  std::uint64_t address_of_static(const Class* owner, std::string_view name) const;
  Object static_field(const Class* owner, std::string_view name);

  // Of a `String` or an array of letters, up to 1,024 bytes of it.
  std::string text_of(const Object& string);
  // Those of an array that are not null.
  std::vector<std::uint64_t> items_of(const Object& array, std::size_t most, Share share = {}) const;

  // Calls `read` until no collection has moved objects meanwhile. False if that takes longer than `patience`.
  bool read_steadily(attach::Duration patience, const std::function<void()>& read);

 private:
  std::uint64_t bits_at(const Object& object, std::uint64_t offset, std::size_t size) const;

  const attach::Process& process_;
  const Layout& vm_;
  HeapLayout layout_;
  References references_;
  std::optional<Classes> own_classes_;
  Classes& classes_;
};

}  // namespace sampler::unwind::hotspot
