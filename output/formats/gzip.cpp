#include "output/formats/gzip.h"

#include <libdeflate.h>

#include <memory>
#include <new>

#include "output/error.h"

namespace sampler::output {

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

std::string gunzip(std::string_view bytes) {
  constexpr std::size_t largest = 2U << 30;
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  // The size that the file states may be a lie, so grow to what it really takes.
  for (std::size_t room = 1U << 17; room <= largest; room *= 4) {
    std::string unpacked(room, '\0');
    std::size_t size = 0;
    const auto result =
        libdeflate_gzip_decompress(decompressor.get(), bytes.data(), bytes.size(), unpacked.data(), room, &size);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) continue;
    if (result != LIBDEFLATE_SUCCESS) throw Error("the profile is cut short or damaged", "copy or record it again");
    unpacked.resize(size);
    return unpacked;
  }
  throw Error("the profile unpacks to more than 2 GB", "record for a shorter time");
}

}  // namespace sampler::output
