#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "cli/aggregate/stack_table.h"

namespace sampler::cli {

// The sum of samples, for each stack and set of labels. It only ever adds.
class Totals {
 public:
  // Past the first of these a new stack keeps only its leaf, and past the second a new thread has no labels.
  static constexpr std::size_t most_entries = 2'000'000;
  static constexpr std::size_t most_label_sets = 100'000;

  struct LabelSet {
    std::optional<attach::ThreadLabel> thread;  // none past the limit
    SampleLabels labels;

    auto operator<=>(const LabelSet&) const = default;
  };

  struct Row {
    StackTable::Id stack = 0;
    std::uint32_t label_set = 0;
    unwind::WalkEnd end = unwind::WalkEnd::root;
    Values values;  // never zero
  };

  // Returns its row. Its values must not be zero.
  std::uint32_t add(const Sample& sample) {
    return add(*sample.stack, {*sample.thread, sample.labels}, sample.values);
  }
  // Returns where each of its rows has gone.
  std::vector<std::uint32_t> add(Totals more);

  const StackTable& stacks() const { return stacks_; }
  const std::vector<Row>& rows() const { return rows_; }
  // The numbers of those of that kind of event, or of time.
  std::vector<std::uint32_t> rows_of(std::optional<unwind::EventKind> event) const;
  const std::vector<LabelSet>& label_sets() const { return label_sets_; }
  const Values& sum() const { return sum_; }
  // What its memory grows with.
  std::size_t entries() const { return stacks_.nodes().size() + rows_.size(); }
  bool is_full() const { return entries() > most_entries || label_sets_.size() > most_label_sets; }

 private:
  std::uint32_t add(const Stack& stack, LabelSet labels, const Values& values);
  std::uint32_t index_of(LabelSet labels);

  StackTable stacks_;
  std::vector<Row> rows_;
  std::unordered_map<std::uint64_t, std::uint32_t> row_indexes_;
  std::vector<LabelSet> label_sets_;
  std::map<LabelSet, std::uint32_t> label_indexes_;
  Values sum_;
};

}  // namespace sampler::cli
