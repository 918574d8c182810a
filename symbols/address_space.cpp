#include "symbols/address_space.h"

namespace sampler::symbols {
namespace {

// Some linkers let code share a page of the file with the segment before it, so only code segments may match.
// Where two of those share one, a loader has given both the same bias.
std::uint64_t bias_of(const attach::Region& region, const Module& module, const MappedCode* below) {
  if (module.id() == anonymous_code) return 0;
  if (region.image) return region.start;
  const std::uint64_t file_start = region.start - region.file_offset;
  std::optional<std::uint64_t> found;
  for (const Segment& segment : module.code_segments()) {
    const bool overlaps = segment.file_offset < region.file_offset + (region.end - region.start) &&
                          region.file_offset < segment.file_offset + (segment.end - segment.start);
    const std::uint64_t bias = file_start + segment.file_offset - segment.start;
    if (overlaps && (!found || (below != nullptr && below->module == &module && below->bias == bias))) found = bias;
  }
  return found.value_or(file_start);
}

}  // namespace

AddressSpace::AddressSpace(std::shared_ptr<const attach::Process> process, attach::MemoryMap regions,
                           ModuleSet& modules, const AddressSpace& earlier)
    : process_(std::move(process)), regions_(std::move(regions)) {
  for (const attach::Region& region : regions_) {
    const attach::Region* before = attach::find_region(earlier.regions_, region.start);
    if (before != nullptr && *before == region) {
      code_.push_back(*earlier.find(region.start));
    } else {
      Module& module = modules.open(process_, region);
      code_.push_back(
          {{region.start, region.end}, &module, bias_of(region, module, code_.empty() ? nullptr : &code_.back())});
    }
  }
}

// The kernel's own pages have names in brackets, and "[anon:...]" is one that a process gave.
bool AddressSpace::has_generated_code() const {
  return std::ranges::any_of(regions_, [](const attach::Region& region) {
    return region.inode == 0 &&
           (region.path.empty() || region.path.starts_with("[anon") || region.path == "[heap]");
  });
}

}  // namespace sampler::symbols
