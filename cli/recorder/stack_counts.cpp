#include "cli/recorder/stack_counts.h"

#include "output/text.h"

namespace sampler::cli {

using attach::Sample;

constexpr std::size_t most_cut_samples = 64;

void StackCounts::add(const attach::Batch& batch) {
  KnownProcess& process = processes_[batch.process.get()];
  if (process.code != batch.code)
    process = {batch.code, symbols::AddressSpace(batch.process, *batch.code, modules_, process.space)};
  for (const Sample& sample : batch.samples) {
    const std::size_t index = tally_of(sample, process.space);
    tallies_[index].samples += sample.count;
    tallies_[index].time += sample.weight;
    samples_ += sample.count;
  }
  if (batch.last) processes_.erase(batch.process.get());
}

std::size_t StackCounts::tally_of(const Sample& sample, const symbols::AddressSpace& space) {
  attach::ThreadLink& link = *sample.link;
  if (sample.kind == Sample::Kind::same_stack && link.last_stack) return *link.last_stack;
  if (sample.kind != Sample::Kind::new_stack) {
    return tally_of(sample.kind == Sample::Kind::not_stopped ? not_stopped : unsampled, sample,
                    unwind::WalkEnd::root);
  }
  const unwind::Walk walk = unwind::unwind(sample.snapshot, space, rules_, frames_);
  const std::size_t tally =
      tally_of(node_of(walk.end == unwind::WalkEnd::root ? complete : incomplete, frames_), sample, walk.end);
  if (sample.source == Sample::Source::own_copy) {
    learn_from(sample, walk, tally);
  } else if (sample.source == Sample::Source::event_for_stop && walk.end == unwind::WalkEnd::outside_snapshot) {
    link.hints.note_large(sample.snapshot.time);
    if (link.cut_samples.size() < most_cut_samples) {
      link.cut_samples.push_back({tally, sample.weight, sample.snapshot.stack.front().bytes.size()});
    }
  }
  return link.last_stack.emplace(tally);
}

void StackCounts::learn_from(const Sample& sample, const unwind::Walk& walk, std::size_t tally) {
  attach::ThreadLink& link = *sample.link;
  const std::uint64_t sp = sample.snapshot.registers.sp();
  if (walk.end == unwind::WalkEnd::missing_register) link.hints.ask_for_registers(sp);
  if (walk.last_piece == nullptr) return;
  link.hints.learn(*walk.last_piece, walk.read_end, walk.end == unwind::WalkEnd::root);

  const std::uint64_t needed =
      walk.last_piece == sample.snapshot.stack.data() ? walk.read_end - std::min(sp, walk.read_end) : UINT64_MAX;
  if (needed > attach::max_event_stack_bytes) link.hints.note_large(sample.snapshot.time);
  // Only a stack that would have been cut as well may stand in. A shallow one would hide where the time went.
  std::erase_if(link.cut_samples, [&](const attach::ThreadLink::CutSample& cut) {
    if (needed <= cut.copied) return false;
    tallies_[cut.stack].time -= cut.weight;
    tallies_[tally].time += cut.weight;
    --tallies_[cut.stack].samples;
    --samples_;
    return true;
  });
}

std::size_t StackCounts::tally_of(NodeId leaf, const Sample& sample, unwind::WalkEnd end) {
  const output::Index labels = labels_of(sample);
  const auto [entry, is_new] = tally_ids_.try_emplace(std::uint64_t{leaf} << 32 | labels, tallies_.size());
  if (is_new) tallies_.push_back({leaf, labels, 0, {}, end});
  return entry->second;
}

StackCounts::NodeId StackCounts::node_of(NodeId root, const unwind::Frames& frames) {
  NodeId node = root;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    const auto [entry, is_new] = node_ids_.try_emplace({node, *frame}, static_cast<NodeId>(nodes_.size()));
    if (is_new) {
      nodes_.push_back(entry->first);
      names_.add(*frame);
    }
    node = entry->second;
  }
  return node;
}

output::Index StackCounts::labels_of(const Sample& sample) {
  const attach::ThreadLabel& thread = *sample.label;
  const auto [entry, is_new] = label_ids_.try_emplace(
      {thread.process_id, thread.thread_id, thread.process_name, thread.thread_name, sample.state, sample.waits_in},
      static_cast<output::Index>(label_sets_.size()));
  if (is_new) {
    output::Labels labels = {{output::label::process, output::printable(thread.process_name)},
                             {output::label::process_id, std::to_string(thread.process_id)},
                             {output::label::thread, output::printable(thread.thread_name)},
                             {output::label::state, std::string(attach::state_name(sample.state))}};
    if (thread.thread_id != 0) labels[output::label::thread_id] = std::to_string(thread.thread_id);
    if (!sample.waits_in.empty()) labels[output::label::wait] = sample.waits_in;
    label_sets_.push_back(std::move(labels));
  }
  return entry->second;
}

}  // namespace sampler::cli
