#include "symbols/copied_text.h"

#include <set>

#include "symbols/byte_reader.h"

namespace sampler::symbols {
namespace {

using attach::Region;

constexpr std::uint64_t compared_page = 4096;

// A file's data follows its code. Huge pages show in the map as a deleted file.
const Region* find_rest_of_file(const Region& region, const attach::MemoryMap& files) {
  constexpr std::uint64_t widest_padding = 8U << 20;
  const auto next =
      std::find_if(attach::region_at_or_above(files, region.start), files.end(), [&](const Region& other) {
        const bool may_be_copy = other.executable && other.deleted && other.file_offset == 0;
        return other.inode != region.inode && !may_be_copy;
      });
  if (next == files.end()) return nullptr;
  // `files` may be from before the copy was made.
  const bool was_here = next->start < region.end;
  return was_here || (next->file_offset > 0 && next->start - region.start <= next->file_offset + widest_padding)
             ? &*next
             : nullptr;
}

// The bytes decide among these.
std::set<std::uint64_t> possible_biases(const Region& region, const Segment& segment, const Region& rest,
                                        const attach::MemoryMap& files) {
  const Region& lowest = *std::ranges::find(files, rest.inode, &Region::inode);
  return {0, lowest.start, rest.start - rest.file_offset + segment.file_offset - segment.start,
          region.start - segment.start / compared_page * compared_page};
}

std::vector<MappedCode> find_equal_pages(const attach::Process& process, const MappedCode& whole) {
  constexpr std::uint64_t read_at_once = 64 * compared_page;
  std::vector<MappedCode> equal;
  std::uint64_t equal_bytes = 0;
  std::vector<std::uint8_t> live;
  std::uint64_t live_start = 0;
  for (std::uint64_t at = whole.start, end = 0; at < whole.end; at = end) {
    end = std::min(whole.end, (at / compared_page + 1) * compared_page);
    if (end > live_start + live.size())
      live = process.read_bytes(live_start = at, std::min(read_at_once, whole.end - at));
    const Bytes page = slice(live, at - live_start, end - at);
    if (page.empty()) break;
    if (!std::ranges::equal(page, slice(whole.module->code_at(at - whole.bias), 0, page.size()))) continue;
    if (equal.empty() || equal.back().end != at) equal.push_back({{at, at}, whole.module, whole.bias});
    equal.back().end = end;
    equal_bytes += page.size();
  }
  // A page of padding may be equal by chance.
  return 2 * equal_bytes >= whole.end - whole.start ? equal : std::vector<MappedCode>();
}

}  // namespace

std::vector<MappedCode> find_copied_text(const std::shared_ptr<const attach::Process>& process,
                                         const Region& region, const attach::MemoryMap& files, ModuleSet& modules) {
  const Region* rest = find_rest_of_file(region, files);
  if (rest == nullptr) return {};
  Module& module = modules.open(process, *rest);
  std::vector<MappedCode> found;
  for (const Segment& segment : module.code_segments()) {
    for (const std::uint64_t bias : possible_biases(region, segment, *rest, files)) {
      const AddressRange range = {std::max(found.empty() ? region.start : found.back().end, segment.start + bias),
                                  std::min(region.end, segment.end + bias)};
      if (range.start >= range.end) continue;
      const std::vector<MappedCode> equal = find_equal_pages(*process, {range, &module, bias});
      found.insert(found.end(), equal.begin(), equal.end());
      if (!equal.empty()) break;
    }
  }
  return found;
}

}  // namespace sampler::symbols
