#include "symbols/clr/unpacked_assembly.h"

namespace sampler::symbols {
namespace {

std::shared_ptr<const PeFile> image_headers_at(const attach::Process& process, std::uint64_t base) {
  return PeFile::open(attach::FileBytes::from_copy(process.read_bytes(base, 1024)));
}

}  // namespace

const attach::Region* find_program(const attach::MemoryMap& map) {
  const auto found = std::ranges::find_if(
      map, [](const attach::Region& region) { return region.inode != 0 && !region.path.starts_with("/memfd:"); });
  return found != map.end() ? &*found : nullptr;
}

std::optional<std::uint64_t> find_unpacked_assembly(const attach::Process& process, const attach::Region& code) {
  constexpr std::uint64_t alignment = 64U << 10;
  constexpr std::uint64_t furthest = 16U << 20;
  if (!code.executable || !code.path.empty()) return std::nullopt;
  for (std::uint64_t base = (code.start - 1) / alignment * alignment; code.start - base < furthest;
       base -= alignment) {
    const auto headers = image_headers_at(process, base);
    if (!headers) continue;
    const auto is_there = [&](const Segment& segment) {
      return base + segment.start < code.end && code.start < base + segment.end;
    };
    return std::ranges::any_of(headers->code_segments(), is_there) ? std::optional(base) : std::nullopt;
  }
  return std::nullopt;
}

std::shared_ptr<const PeFile> copy_unpacked_assembly(const attach::Process& process, std::uint64_t base) {
  constexpr std::uint64_t largest = 256U << 20;
  const auto headers = image_headers_at(process, base);
  if (!headers) return nullptr;
  std::vector<std::uint8_t> copy(headers->source().bytes.begin(), headers->source().bytes.end());
  for (const Segment& section : headers->sections()) {
    const std::uint64_t size = section.end - section.start;
    if (section.file_offset + size > largest) return nullptr;
    copy.resize(std::max<std::size_t>(copy.size(), section.file_offset + size));
    if (process.read_memory(base + section.start, std::span(copy).subspan(section.file_offset, size)) != size)
      return nullptr;
  }
  const auto file = PeFile::open(attach::FileBytes::from_copy(std::move(copy)));
  return file && file->is_ready_to_run() ? file : nullptr;
}

}  // namespace sampler::symbols
