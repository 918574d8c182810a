#include "unwind/runtimes/hotspot/paged_heap.h"

#include <cstring>

#include "attach/base/byte_reader.h"

namespace sampler::unwind::hotspot {

attach::Bytes PagedHeap::rest_of_page(std::uint64_t address) const {
  constexpr std::uint64_t size = sizeof Page::bytes;
  constexpr std::uint64_t fetches_per_check = 256;
  Page& page = pages_[address / size % pages_.size()];
  if (!page.size || page.address != address / size * size) {
    if (++fetches_ % fetches_per_check == 0 && !is_steady()) return {};
    page.address = address / size * size;
    page.size = source_.process().read_memory(page.address, page.bytes);
  }
  return attach::slice(std::span(page.bytes).first(*page.size), address % size);
}

std::size_t PagedHeap::read_memory(std::uint64_t address, std::span<std::uint8_t> into) const {
  if (!is_steady_) return 0;
  if (into.size() > sizeof Page::bytes) return source_.process().read_memory(address, into);
  std::size_t done = 0;
  while (done < into.size()) {
    const attach::Bytes rest = rest_of_page(address + done);
    if (rest.empty()) break;
    const std::size_t size = std::min(rest.size(), into.size() - done);
    std::memcpy(into.data() + done, rest.data(), size);
    done += size;
  }
  return done;
}

}  // namespace sampler::unwind::hotspot
