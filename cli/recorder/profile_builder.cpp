#include "cli/recorder/profile_builder.h"

#include <map>
#include <set>

#include "cli/recorder/function_table.h"
#include "output/text.h"
#include "symbols/jit/jit_module.h"

namespace sampler::cli {
namespace {

using output::Index;

template <typename Item>
Index append(std::vector<Item>& items, Item item) {
  items.push_back(std::move(item));
  return static_cast<Index>(items.size() - 1);
}

class Builder {
 public:
  Builder(const StackCounts& counts, const FrameNames& names, const symbols::ModuleSet& modules)
      : counts_(counts), names_(names), modules_(modules) {}

  output::Profile build(const std::vector<StackCounts::Tally>& tallies) {
    add_mappings();
    for (const StackCounts::Tally& tally : tallies) {
      if (!tally.is_empty()) add_stack(tally);
    }
    return std::move(profile_);
  }

 private:
  // In the order in which they were opened: pprof takes the first for the main program.
  void add_mappings() {
    std::set<symbols::ModuleId> used;
    for (const StackCounts::Node& node : counts_.nodes()) used.insert(node.frame.code);
    for (const symbols::ModuleId none : {symbols::anonymous_code, symbols::jit_code, marker_code}) used.erase(none);
    for (const symbols::ModuleId id : used) {
      if (id == kernel_code) {
        mappings_[id].push_back(append(profile_.mappings, {"[kernel]", "", 0, INT64_MAX}));
        continue;
      }
      const symbols::Module& module = modules_[id];
      std::vector<symbols::Segment> segments = module.code_segments();
      if (segments.empty()) segments.push_back({{0, INT64_MAX}});
      for (const symbols::Segment& segment : segments) {
        mappings_[id].push_back(append(profile_.mappings, {output::printable(module.path()), module.build_id(),
                                                           segment.start, segment.end, segment.file_offset}));
      }
    }
  }

  void add_stack(const StackCounts::Tally& tally) {
    const auto [labels, is_new] = label_sets_.try_emplace(tally.labels);
    if (is_new) labels->second = append(profile_.label_sets, counts_.label_sets()[tally.labels]);
    output::Stack stack = {{}, labels->second, tally.samples, tally.time.count()};
    StackCounts::NodeId node = tally.leaf;
    unwind::Frames frames;
    for (; node >= StackCounts::root_count; node = counts_.nodes()[node].caller)
      frames.push_back(counts_.nodes()[node].frame);
    const std::vector<const symbols::Naming*> namings = names_.of_stack(frames);
    for (std::size_t index = 0; index < frames.size(); ++index)
      stack.locations.push_back(location_of(frames[index], *namings[index]));
    if (node == StackCounts::incomplete) stack.locations.push_back(location_of(output::marker::incomplete));
    if (node == StackCounts::unsampled) stack.locations.push_back(location_of(output::marker::unsampled));
    if (node == StackCounts::not_stopped) stack.locations.push_back(location_of(output::marker::not_stopped));
    profile_.stacks.push_back(std::move(stack));
  }

  Index location_of(std::string_view marker) {
    const auto [entry, is_new] = markers_.try_emplace(marker);
    if (is_new)
      entry->second = append(profile_.locations, {std::nullopt, 0, {{functions_.index_of({std::string(marker)})}}});
    return entry->second;
  }

  // The file that it was compiled from.
  std::optional<Index> jit_mapping(const symbols::Naming& naming) {
    if (!naming.is_named) return std::nullopt;
    const auto [entry, is_new] =
        jit_mappings_.try_emplace(naming.origin.path.empty() ? "[jit]" : naming.origin.path);
    if (is_new) entry->second = append(profile_.mappings, {entry->first, "", 0, INT64_MAX});
    return entry->second;
  }

  Index location_of(const unwind::Frame& frame, const symbols::Naming& naming) {
    const auto [entry, is_new] = locations_.try_emplace(&naming);
    if (!is_new) return entry->second;
    output::Location location = {std::nullopt, frame.code < marker_code ? frame.offset : 0,
                                 functions_.lines_of(naming)};
    if (frame.code == symbols::jit_code) {
      location.address = modules_.jit().shown_address(frame.offset);
      location.mapping = jit_mapping(naming);
    }
    for (const Index index : mappings_[frame.code]) {
      if (!location.mapping || frame.offset >= profile_.mappings[index].start) location.mapping = index;
    }
    return entry->second = append(profile_.locations, std::move(location));
  }

  const StackCounts& counts_;
  const FrameNames& names_;
  const symbols::ModuleSet& modules_;
  output::Profile profile_;
  std::unordered_map<symbols::ModuleId, std::vector<Index>> mappings_;
  std::map<std::string, Index> jit_mappings_;
  std::unordered_map<Index, Index> label_sets_;
  FunctionTable functions_{profile_.functions};
  std::map<std::string_view, Index> markers_;
  std::unordered_map<const symbols::Naming*, Index> locations_;  // each is that of one frame
};

}  // namespace

output::Profile build_profile(const StackCounts& counts, const std::vector<StackCounts::Tally>& tallies,
                              const FrameNames& names, const symbols::ModuleSet& modules) {
  return Builder(counts, names, modules).build(tallies);
}

}  // namespace sampler::cli
