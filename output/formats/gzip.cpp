#include "output/formats/gzip.h"

#include <fmt/core.h>
#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>
#include <vector>

#include "output/base/error.h"
#include "output/profile/amounts.h"
#include "output/profile/limits.h"

namespace sampler::output {
namespace {

[[noreturn]] void refuse_size() {
  throw Error("it unpacks to more than 2 GB, which is the limit", "give a shorter recording");
}

// zlib, since it can say where a file goes wrong, and stop part of the way.
template <typename Take>
void unpack(std::string_view bytes, const Take& take) {
  z_stream stream = {};
  if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> ending(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  for (std::vector<char> part(1U << 18);;) {
    stream.next_out = reinterpret_cast<Bytef*>(part.data());
    stream.avail_out = static_cast<uInt>(part.size());
    const int result = inflate(&stream, Z_NO_FLUSH);
    take(std::string_view(part.data(), part.size() - stream.avail_out));
    const std::size_t place = bytes.size() - stream.avail_in;
    if (result == Z_STREAM_END) {
      // Files that were joined unpack as one.
      if (!is_gzip(bytes.substr(place))) return;
      inflateReset(&stream);
    } else if (result != Z_OK) {
      throw Error(fmt::format("byte {}: the gzip data is {}", format_count(place, ""),
                              result == Z_BUF_ERROR ? "cut short" : "damaged"),
                  "copy or record it again, as a binary file");
    }
  }
}

// What the file's last four bytes say. It may be a lie.
std::size_t stated_size(std::string_view bytes) {
  std::size_t size = 0;
  for (std::size_t back = 1; back <= 4; ++back)
    size = size << 8 | static_cast<unsigned char>(bytes[bytes.size() - back]);
  return size;
}

}  // namespace

std::string gzip(std::string_view bytes) {
  constexpr int quick_level = 4;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(quick_level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string packed(libdeflate_gzip_compress_bound(compressor.get(), bytes.size()), '\0');
  packed.resize(
      libdeflate_gzip_compress(compressor.get(), bytes.data(), bytes.size(), packed.data(), packed.size()));
  return packed;
}

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

std::string gunzip(std::string_view bytes, const ApproveSize& approve) {
  // Past this, the size is only counted at first, so that a file which is over the limit costs no memory.
  constexpr std::size_t taken_on_trust = 128U << 20;
  constexpr std::size_t unusual_ratio = 100;
  std::string unpacked;
  unpacked.reserve(bytes.size() < 4 ? 0
                                    : std::min({stated_size(bytes), taken_on_trust, unusual_ratio * bytes.size()}));
  std::string end;
  std::size_t size = 0;
  unpack(bytes, [&](std::string_view part) {
    size += part.size();
    if (size <= taken_on_trust) unpacked += part;
    if (size > taken_on_trust - gzip_end_size) end += part;
    if (end.size() > 4 * gzip_end_size) end.erase(0, end.size() - gzip_end_size);
    const bool swells = size > taken_on_trust && size > unusual_ratio * bytes.size();
    if (size > limit::file_bytes || (swells && stated_size(bytes) > limit::file_bytes)) refuse_size();
  });
  if (size == unpacked.size()) return unpacked;
  if (approve) approve(size, end);
  std::string().swap(unpacked);
  unpacked.reserve(size);
  unpack(bytes, [&](std::string_view part) { unpacked += part; });
  return unpacked;
}

}  // namespace sampler::output
