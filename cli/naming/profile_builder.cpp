#include "cli/naming/profile_builder.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "cli/naming/function_table.h"
#include "output/base/text.h"
#include "output/profile/unused_parts.h"

namespace sampler::cli {
namespace {

using output::Index;

template <typename Item>
Index append(std::vector<Item>& items, Item item) {
  items.push_back(std::move(item));
  return static_cast<Index>(items.size() - 1);
}

output::Labels labels_of(const Totals::LabelSet& set) {
  if (!set.thread) return {};
  const auto& [state, call, waits_on, runtime, in_kernel, event, type, holder] = set.labels;
  output::Labels labels = {{output::label::process, output::printable(set.thread->process_name)},
                           {output::label::process_id, std::to_string(set.thread->process_id)},
                           {output::label::thread, output::printable(set.thread->thread_name)}};
  if (!event) labels[output::label::state] = attach::state_name(state);
  if (!type.empty()) labels[output::label::type] = output::printable(type);
  if (!holder.empty()) labels[output::label::holder] = output::printable(holder);
  if (set.thread->thread_id != 0) labels[output::label::thread_id] = std::to_string(set.thread->thread_id);
  if (!set.thread->process_title.empty())
    labels[output::label::title] = output::printable(set.thread->process_title);
  if (in_kernel) labels[output::label::cpu_mode] = output::code::kernel;
  if (runtime.knows_collections)
    labels[output::label::gc] = runtime.generation ? fmt::format("gen{}", *runtime.generation) : "none";
  if (runtime.activity) labels[output::label::activity] = name_of(*runtime.activity);
  if (runtime.holds_gil) labels[output::label::gil] = *runtime.holds_gil ? "held" : "not held";
  if (!runtime.domain.empty()) labels[output::label::domain] = output::printable(runtime.domain);
  if (!call.empty()) labels[output::label::wait] = call;
  if (!waits_on.empty()) labels[output::label::waits_on] = output::printable(waits_on);
  return labels;
}

// The leaf of a blocked thread's stack: "[sleeping in read: pipe]".
std::string wait_marker(const SampleLabels& labels) {
  return output::printable(fmt::format("[{}{}{}{}{}]", attach::state_name(labels.state),
                                       labels.call.empty() ? "" : " in ", labels.call,
                                       labels.waits_on.empty() ? "" : ": ", labels.waits_on));
}

class Builder {
 public:
  Builder(const Totals& totals, const FrameNames& names) : totals_(totals), names_(names) {}

  output::Profile build(std::optional<unwind::EventKind> event) {
    add_mappings();
    for (const Totals::LabelSet& set : totals_.label_sets()) {
      const auto [entry, is_new] = label_indexes_.try_emplace(labels_of(set));
      if (is_new) entry->second = append(profile_.label_sets, entry->first);
      label_sets_.push_back(entry->second);
    }
    for (const std::uint32_t row : totals_.rows_of(event)) add_stack(totals_.rows()[row]);
    if (profile_.stacks.size() < totals_.rows().size()) output::drop_unused_parts(profile_);
    return std::move(profile_);
  }

 private:
  // In the order in which they were opened: pprof takes the first for the main program.
  void add_mappings() {
    std::set<symbols::ModuleId> used;
    for (const StackTable::Node& node : totals_.stacks().nodes()) used.insert(node.frame.code);
    for (const symbols::ModuleId none : {symbols::anonymous_code, symbols::jit_code}) used.erase(none);
    for (const symbols::ModuleId id : used) {
      if (id == kernel_code) {
        mappings_[id].push_back(append(profile_.mappings, {"[kernel]", "", 0, INT64_MAX}));
        continue;
      }
      const symbols::ModuleIdentity& module = *names_.module(id);
      std::vector<symbols::Segment> segments = module.code_segments();
      if (segments.empty()) segments.push_back({{0, INT64_MAX}});
      for (const symbols::Segment& segment : segments) {
        mappings_[id].push_back(append(profile_.mappings, {output::printable(module.path()), module.build_id(),
                                                           segment.start, segment.end, segment.file_offset}));
      }
    }
  }

  void add_stack(const Totals::Row& row) {
    const SampleLabels& labels = totals_.label_sets()[row.label_set].labels;
    output::Stack stack = {{},
                           label_sets_[row.label_set],
                           labels.event ? row.values.events : row.values.samples,
                           labels.event ? static_cast<output::Weight>(row.values.amount) : row.values.time.count()};
    if (labels.is_blocked()) stack.locations.push_back(location_of(wait_marker(labels)));
    const unwind::Frames frames = totals_.stacks().frames_of(row.stack);
    const std::vector<const symbols::Naming*> namings = names_.of_stack(frames);
    for (std::size_t index = 0; index < frames.size(); ++index)
      stack.locations.push_back(location_of(frames[index], *namings[index]));
    const StackTable::Root root = totals_.stacks().root_of(row.stack);
    if (root == StackTable::incomplete) stack.locations.push_back(location_of(output::marker::incomplete));
    if (root == StackTable::unsampled) stack.locations.push_back(location_of(output::marker::unsampled));
    if (root == StackTable::not_stopped) stack.locations.push_back(location_of(output::marker::not_stopped));
    profile_.stacks.push_back(std::move(stack));
  }

  Index location_of(std::string_view marker) {
    const auto [entry, is_new] = markers_.try_emplace(std::string(marker));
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
    output::Location location = {std::nullopt, frame.code != kernel_code ? frame.offset : 0,
                                 functions_.lines_of(naming)};
    if (frame.code == symbols::jit_code) {
      location.address = naming.generated_address;
      location.mapping = jit_mapping(naming);
    }
    for (const Index index : mappings_[frame.code]) {
      if (!location.mapping || frame.offset >= profile_.mappings[index].start) location.mapping = index;
    }
    return entry->second = append(profile_.locations, std::move(location));
  }

  const Totals& totals_;
  const FrameNames& names_;
  output::Profile profile_;
  std::unordered_map<symbols::ModuleId, std::vector<Index>> mappings_;
  std::map<std::string, Index> jit_mappings_;
  std::map<output::Labels, Index> label_indexes_;
  std::vector<Index> label_sets_;  // for each of the totals'
  FunctionTable functions_{profile_.functions};
  std::map<std::string, Index> markers_;
  std::unordered_map<const symbols::Naming*, Index> locations_;  // each is that of one frame
};

}  // namespace

output::Profile build_profile(const Totals& totals, const FrameNames& names,
                              std::optional<unwind::EventKind> event) {
  return Builder(totals, names).build(event);
}

}  // namespace sampler::cli
