#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "attach/base/file_bytes.h"

namespace sampler::attach {

// Part of `bytes`; empty unless all of it is there.
inline Bytes slice(Bytes bytes, std::uint64_t offset, std::uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset ? bytes.subspan(offset, size) : Bytes();
}

inline Bytes slice(Bytes bytes, std::uint64_t offset) {
  return offset <= bytes.size() ? bytes.subspan(offset) : Bytes();
}

// The zero-terminated text at `offset`; empty if it runs past the end, or is longer than any real name.
inline std::string_view text_at(Bytes bytes, std::uint64_t offset) {
  constexpr std::size_t longest = 128U << 10;
  const Bytes rest = slice(bytes, offset);
  const std::string_view all(reinterpret_cast<const char*>(rest.data()), std::min(rest.size(), longest));
  const std::size_t end = all.find('\0');
  return end == std::string_view::npos ? std::string_view() : all.substr(0, end);
}

// Reads little-endian values from untrusted bytes. After one read past the end, all reads give zero and `ok` is
// false.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes, std::uint64_t offset = 0) : bytes_(bytes) { seek(offset); }

  bool ok() const { return ok_; }
  bool at_end() const { return offset_ == bytes_.size(); }
  std::uint64_t offset() const { return offset_; }

  void seek(std::uint64_t offset) {
    ok_ = ok_ && offset <= bytes_.size();
    offset_ = ok_ ? offset : bytes_.size();
  }

  void fail() { seek(UINT64_MAX); }

  Bytes take(std::uint64_t size) {
    const Bytes taken = slice(bytes_, offset_, size);
    seek(taken.size() == size ? offset_ + size : UINT64_MAX);
    return taken;
  }

  template <typename Value>
  Value read() {
    static_assert(std::is_trivially_copyable_v<Value>);
    Value value{};
    const Bytes taken = take(sizeof value);
    if (!taken.empty()) std::memcpy(&value, taken.data(), sizeof value);
    return value;
  }

  std::uint8_t byte() { return read<std::uint8_t>(); }

  // A signed value of the given width, extended to 64 bits.
  template <typename Value>
  std::uint64_t extended() {
    return static_cast<std::uint64_t>(std::int64_t{read<Value>()});
  }

  std::uint64_t uleb() { return leb(false); }
  std::int64_t sleb() { return static_cast<std::int64_t>(leb(true)); }

  std::string_view text() {
    const std::string_view found = text_at(bytes_, offset_);
    take(found.size());
    if (byte() != 0) fail();
    return found;
  }

 private:
  std::uint64_t leb(bool is_signed) {
    std::uint64_t value = 0;
    std::uint64_t shift = 0;
    std::uint8_t part = 0x80;
    for (; (part & 0x80) != 0; shift += 7) {
      part = byte();
      if (shift < 64) value |= std::uint64_t{part & 0x7fU} << shift;
    }
    return is_signed && shift < 64 && (part & 0x40) != 0 ? value | UINT64_MAX << shift : value;
  }

  Bytes bytes_;
  std::uint64_t offset_ = 0;
  bool ok_ = true;
};

}  // namespace sampler::attach
