#include "symbols/inflate.h"

#include <libdeflate.h>

namespace sampler::symbols {

bool inflate(Wrapper wrapper, attach::Bytes packed, std::span<std::uint8_t> into) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const auto unpack = wrapper == Wrapper::zlib ? libdeflate_zlib_decompress : libdeflate_deflate_decompress;
  return decompressor && unpack(decompressor.get(), packed.data(), packed.size(), into.data(), into.size(),
                                nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace sampler::symbols
