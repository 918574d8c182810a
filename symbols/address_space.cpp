#include "symbols/address_space.h"

#include "symbols/clr/unpacked_assembly.h"
#include "symbols/copied_text.h"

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
  const auto is_known = [&](const attach::Region& region) {
    const attach::Region* before = attach::find_region(earlier.regions_, region.start);
    return before != nullptr && *before == region;
  };
  // A JIT's file for mapping its code twice counts as deleted.
  const auto is_new_file = [&](const attach::Region& region) {
    return region.inode != 0 && !region.deleted && !is_known(region);
  };
  if (std::ranges::none_of(regions_, is_new_file)) mapped_files_ = earlier.mapped_files_;
  for (const attach::Region& region : regions_) {
    if (is_known(region)) {
      code_.insert(code_.end(), std::prev(first_above(earlier.code_, region.start)),
                   first_above(earlier.code_, region.end - 1));
    } else {
      add_new(region, modules);
    }
  }
}

bool AddressSpace::add_unpacked_assembly(const attach::Region& region, ModuleSet& modules) {
  const attach::Region* first = region.inode == 0 && region.path.empty() ? find_program(regions_) : nullptr;
  Module* program = first != nullptr ? &modules.open(process_, *first) : nullptr;
  if (program == nullptr || !program->exported("DotNetRuntimeInfo")) return false;
  const auto base = find_unpacked_assembly(*process_, region);
  const auto file = base ? copy_unpacked_assembly(*process_, *base) : nullptr;
  Module* module = file ? modules.open_unpacked(process_, *program, file) : nullptr;
  if (module != nullptr) code_.push_back({{region.start, region.end}, module, *base});
  return module != nullptr;
}

void AddressSpace::add_new(const attach::Region& region, ModuleSet& modules) {
  if (add_unpacked_assembly(region, modules)) return;
  Module& module = modules.open(process_, region);
  MappedCode rest = {
      {region.start, region.end}, &module, bias_of(region, module, code_.empty() ? nullptr : &code_.back())};
  if (!module.is_readable() && !region.image && region.readable) {
    for (const MappedCode& copied : find_copied_text(process_, region, mapped_files(), modules)) {
      if (rest.start < copied.start) code_.push_back({{rest.start, copied.start}, rest.module, rest.bias});
      code_.push_back(copied);
      rest.start = copied.end;
    }
  }
  if (rest.start < rest.end) code_.push_back(rest);
}

const attach::MemoryMap& AddressSpace::mapped_files() {
  if (!mapped_files_) {
    attach::MemoryMap map = process_->read_map();
    std::erase_if(map, [](const attach::Region& region) { return region.inode == 0; });
    mapped_files_ = std::make_shared<const attach::MemoryMap>(std::move(map));
  }
  return *mapped_files_;
}

// The kernel's own pages have names in brackets, and "[anon:...]" is one that a process gave.
bool AddressSpace::has_generated_code() const {
  return std::ranges::any_of(regions_, [](const attach::Region& region) {
    return region.inode == 0 &&
           (region.path.empty() || region.path.starts_with("[anon") || region.path == "[heap]");
  });
}

}  // namespace sampler::symbols
