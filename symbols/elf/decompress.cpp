#include "symbols/elf/decompress.h"

#include <libdeflate.h>
#include <zstd.h>

#include <cstdlib>
#include <memory>

namespace sampler::symbols {
namespace {

// Real debug sections shrink to a tenth at best; a claim far beyond that is an attempt to use up our memory.
constexpr std::uint64_t greatest_ratio = 200;
constexpr std::uint64_t always_allowed = 16U << 20;

bool inflate(attach::Bytes packed, void* into, std::size_t size) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return decompressor && libdeflate_zlib_decompress(decompressor.get(), packed.data(), packed.size(), into, size,
                                                    nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

attach::FileBytes decompress(Compression method, attach::Bytes packed, std::uint64_t size) {
  if (size == 0 || size > always_allowed + packed.size() * greatest_ratio) return {};
  const std::shared_ptr<void> memory(std::malloc(size), std::free);
  if (!memory) return {};
  const bool whole =
      (method == Compression::zlib && inflate(packed, memory.get(), size)) ||
      (method == Compression::zstd && ZSTD_decompress(memory.get(), size, packed.data(), packed.size()) == size);
  if (!whole) return {};
  return {{static_cast<const std::uint8_t*>(memory.get()), size}, {}, memory};
}

}  // namespace sampler::symbols
