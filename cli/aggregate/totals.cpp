#include "cli/aggregate/totals.h"

namespace sampler::cli {

std::uint32_t Totals::index_of(LabelSet labels) {
  if (label_sets_.size() >= most_label_sets && !label_indexes_.contains(labels)) labels.thread.reset();
  const auto [entry, is_new] =
      label_indexes_.try_emplace(std::move(labels), static_cast<std::uint32_t>(label_sets_.size()));
  if (is_new) label_sets_.push_back(entry->first);
  return entry->second;
}

void Totals::add(const Stack& stack, LabelSet labels, const Values& values) {
  if (values.is_zero()) return;
  const bool fits = entries() <= most_entries || stack.frames.size() <= 1;
  const unwind::WalkEnd end = fits ? stack.end : unwind::WalkEnd::too_deep;
  const StackTable::Id id =
      fits ? stacks_.intern(stack) : stacks_.intern({stack.kind, end, {stack.frames.front()}});
  const std::uint32_t label_set = index_of(std::move(labels));
  const auto [entry, is_new] = row_indexes_.try_emplace(std::uint64_t{id} << 32 | label_set, rows_.size());
  if (is_new) rows_.push_back({id, label_set, end});
  rows_[entry->second].values += values;
  sum_ += values;
}

void Totals::add(Totals more) {
  if (rows_.empty()) {
    *this = std::move(more);
    return;
  }
  for (const Row& row : more.rows_)
    add(more.stacks_.stack_of(row.stack, row.end), more.label_sets_[row.label_set], row.values);
}

}  // namespace sampler::cli
