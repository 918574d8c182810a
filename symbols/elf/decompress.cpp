#include "symbols/elf/decompress.h"

#include <lzma.h>
#include <sys/mman.h>
#include <zstd.h>

#include <memory>

namespace sampler::symbols {

attach::FileBytes decompress_xz(attach::Bytes packed) {
  for (std::size_t room = 8 * packed.size(); room > 0 && may_unpack(packed.size(), room); room *= 2) {
    std::vector<std::uint8_t> unpacked(room);
    std::uint64_t most_memory = 256U << 20;
    std::size_t read = 0;
    std::size_t written = 0;
    const lzma_ret result = lzma_stream_buffer_decode(&most_memory, 0, nullptr, packed.data(), &read, packed.size(),
                                                      unpacked.data(), &written, room);
    if (result == LZMA_BUF_ERROR) continue;
    if (result != LZMA_OK) break;
    unpacked.resize(written);
    return attach::FileBytes::from_copy(std::move(unpacked));
  }
  return {};
}

attach::FileBytes decompress(Compression method, attach::Bytes packed, std::uint64_t size) {
  if (size == 0 || !may_unpack(packed.size(), size)) return {};
  // Faulting its pages in one by one would take a third as long as filling them. Huge pages are no cure: a virtual
  // machine has often given the free ones back to its host.
  constexpr std::uint64_t most_on_trust = 64U << 20;  // a damaged header may claim gigabytes
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (size <= most_on_trust ? MAP_POPULATE : 0);
  void* pages = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (pages == MAP_FAILED) return {};
  const std::shared_ptr<void> memory(pages, [size](void* start) { ::munmap(start, size); });
  const bool whole =
      (method == Compression::zlib &&
       inflate(Wrapper::zlib, packed, {static_cast<std::uint8_t*>(memory.get()), size})) ||
      (method == Compression::zstd && ZSTD_decompress(memory.get(), size, packed.data(), packed.size()) == size);
  if (!whole) return {};
  return {{static_cast<const std::uint8_t*>(memory.get()), size}, {}, memory};
}

}  // namespace sampler::symbols
