#include "attach/windows/process/image_list.h"

// After windows.h.
#include <psapi.h>

#include "attach/base/byte_reader.h"

namespace sampler::attach {
namespace {

bool overlaps(const MemoryMap& map, const Region& region) {
  const auto above = region_at_or_above(map, region.start);
  return above != map.end() && above->start < region.end;
}

void insert(MemoryMap& map, Region region) {
  const auto above = region_at_or_above(map, region.start);
  if (region.end > region.start && !overlaps(map, region)) map.insert(above, std::move(region));
}

}  // namespace

std::optional<Region> ImageList::read_image(HMODULE module) const {
  const auto start = reinterpret_cast<std::uint64_t>(module);
  const std::vector<std::uint8_t> bytes = process_.read_bytes(start, 1024);
  ByteReader reader(bytes, ByteReader(bytes).read<IMAGE_DOS_HEADER>().e_lfanew);
  const auto headers = reader.read<IMAGE_NT_HEADERS64>();
  if (!reader.ok() || headers.Signature != IMAGE_NT_SIGNATURE) return std::nullopt;
  Region region = {
      .start = start, .end = start + headers.OptionalHeader.SizeOfImage, .readable = true, .executable = true};
  region.image = {headers.FileHeader.TimeDateStamp, headers.OptionalHeader.CheckSum};
  const Region* known = find_region(map_, start);
  if (known != nullptr && known->start == start && known->end == region.end && known->image == region.image)
    return *known;
  std::wstring path(32'768, L'\0');
  path.resize(::GetModuleFileNameExW(process_.handle(), module, path.data(), static_cast<DWORD>(path.size())));
  region.path = narrow(path.starts_with(L"\\\\?\\") ? path.substr(4) : path);
  region.inode = (std::hash<std::string>()(region.path) ^ std::uint64_t{region.image->time_stamp} << 32 ^
                  region.image->checksum) |
                 1;
  return path.empty() ? std::nullopt : std::optional(std::move(region));
}

void ImageList::read() {
  constexpr std::size_t most_modules = 4096;
  std::vector<HMODULE> modules(most_modules);
  DWORD size = 0;
  if (::EnumProcessModulesEx(process_.handle(), modules.data(), most_modules * sizeof(std::uint64_t), &size,
                             LIST_MODULES_ALL) == FALSE)
    return;
  modules.resize(std::min(size / sizeof(std::uint64_t), most_modules));
  MemoryMap map;
  for (HMODULE module : modules) {
    if (auto image = read_image(module)) insert(map, std::move(*image));
  }
  if (map.empty() || !process_.is_alive()) return;
  for (const Region& region : map_) {
    if (!region.image) insert(map, region);
  }
  map_ = std::move(map);
}

void ImageList::note_code_at(std::uint64_t pc) {
  constexpr DWORD may_run = PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
  constexpr std::size_t most_regions = 100'000;
  MEMORY_BASIC_INFORMATION memory = {};
  if (map_.size() >= most_regions ||
      ::VirtualQueryEx(process_.handle(), reinterpret_cast<void*>(pc), &memory, sizeof memory) == 0 ||
      memory.Type == MEM_IMAGE || (memory.Protect & may_run) == 0)
    return;
  const auto start = reinterpret_cast<std::uint64_t>(memory.BaseAddress);
  const auto above = region_at_or_above(map_, start);
  insert(map_, {.start = start,
                .end = std::min(start + memory.RegionSize, above != map_.end() ? above->start : UINT64_MAX),
                .readable = true,
                .executable = true});
}

}  // namespace sampler::attach
