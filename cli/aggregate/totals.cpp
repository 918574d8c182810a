#include "cli/aggregate/totals.h"

#include <numeric>

namespace sampler::cli {

std::uint32_t Totals::index_of(LabelSet labels) {
  if (label_sets_.size() >= most_label_sets && !label_indexes_.contains(labels)) labels.thread.reset();
  const auto [entry, is_new] =
      label_indexes_.try_emplace(std::move(labels), static_cast<std::uint32_t>(label_sets_.size()));
  if (is_new) label_sets_.push_back(entry->first);
  return entry->second;
}

std::uint32_t Totals::add(const Stack& stack, LabelSet labels, const Values& values) {
  const bool fits = entries() <= most_entries || stack.frames.size() <= 1;
  const unwind::WalkEnd end = fits ? stack.end : unwind::WalkEnd::too_deep;
  const StackTable::Id id =
      fits ? stacks_.intern(stack) : stacks_.intern({stack.kind, end, {stack.frames.front()}});
  const std::uint32_t label_set = index_of(std::move(labels));
  const auto [entry, is_new] =
      row_indexes_.try_emplace(std::uint64_t{id} << 32 | label_set, static_cast<std::uint32_t>(rows_.size()));
  if (is_new) rows_.push_back({id, label_set, end});
  rows_[entry->second].values += values;
  sum_ += values;
  return entry->second;
}

std::vector<std::uint32_t> Totals::rows_of(std::optional<unwind::EventKind> event) const {
  std::vector<std::uint32_t> found;
  for (std::uint32_t row = 0; row < rows_.size(); ++row) {
    if (label_sets_[rows_[row].label_set].labels.event == event) found.push_back(row);
  }
  return found;
}

std::vector<std::uint32_t> Totals::add(Totals more) {
  std::vector<std::uint32_t> places(more.rows_.size());
  if (rows_.empty()) {
    std::iota(places.begin(), places.end(), 0);
    *this = std::move(more);
    return places;
  }
  std::ranges::transform(more.rows_, places.begin(), [&](const Row& row) {
    return add(more.stacks_.stack_of(row.stack, row.end), more.label_sets_[row.label_set], row.values);
  });
  return places;
}

}  // namespace sampler::cli
