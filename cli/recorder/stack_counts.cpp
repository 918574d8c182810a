#include "cli/recorder/stack_counts.h"

#include <fmt/core.h>

#include "output/text.h"

namespace sampler::cli {
namespace {

using attach::Sample;
using unwind::WalkEnd;

constexpr std::size_t most_cut_samples = 1024;

output::Labels labels_of(const attach::ThreadLabel& thread, attach::ThreadState state) {
  output::Labels labels = {{output::label::process, output::printable(thread.process_name)},
                           {output::label::process_id, std::to_string(thread.process_id)},
                           {output::label::thread, output::printable(thread.thread_name)},
                           {output::label::state, std::string(attach::state_name(state))}};
  if (thread.thread_id != 0) labels[output::label::thread_id] = std::to_string(thread.thread_id);
  return labels;
}

}  // namespace

void StackCounts::add(const attach::Batch& batch) {
  KnownProcess& process = processes_[batch.process.get()];
  if (process.code != batch.code)
    process = {batch.code, symbols::AddressSpace(batch.process, *batch.code, modules_, process.space)};
  for (const Sample& sample : batch.samples) {
    const std::size_t index = tally_of(sample, *batch.process, process.space);
    tables_.tallies[index].samples += sample.count;
    tables_.tallies[index].time += sample.weight;
    tables_.samples += sample.count;
  }
  if (batch.last) processes_.erase(batch.process.get());
  if (threads_.size() > next_thread_sweep_) {
    std::erase_if(threads_, [](const auto& entry) { return entry.second.link.expired(); });
    next_thread_sweep_ = 2 * threads_.size() + 16;
  }
}

std::size_t StackCounts::tally_of(const Sample& sample, const attach::Process& process,
                                  const symbols::AddressSpace& space) {
  attach::ThreadLink& link = *sample.link;
  if (sample.kind == Sample::Kind::same_stack && link.last_stack) return *link.last_stack;
  if (sample.kind != Sample::Kind::new_stack) {
    return tally_of(sample.kind == Sample::Kind::not_stopped ? not_stopped : unsampled, labels_when_running(sample),
                    WalkEnd::root);
  }
  const unwind::Walk walk = unwind::unwind(sample.snapshot, space, rules_, frames_);
  const output::Index labels = sample.blockage ? add_wait(sample, process) : labels_when_running(sample);
  WalkEnd end = walk.end;
  if (nodes().size() + tallies().size() > most_frames && frames_.size() > 1) {
    frames_.resize(1);
    end = WalkEnd::too_deep;
  }
  const std::size_t tally = tally_of(node_of(end == WalkEnd::root ? complete : incomplete, frames_), labels, end);
  if (sample.source == Sample::Source::own_copy) {
    learn_from(sample, walk, tally);
  } else if (sample.source == Sample::Source::event_for_stop && walk.end == WalkEnd::outside_snapshot) {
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
  if (walk.end == WalkEnd::missing_register) link.hints.ask_for_registers(sp);
  if (walk.last_piece == nullptr) return;
  link.hints.learn(*walk.last_piece, walk.read_end, walk.end == WalkEnd::root);

  const std::uint64_t needed =
      walk.last_piece == sample.snapshot.stack.data() ? walk.read_end - std::min(sp, walk.read_end) : UINT64_MAX;
  if (needed > attach::max_event_stack_bytes) link.hints.note_large(sample.snapshot.time);
  // Only the very next stack may stand in, and only if it is deep too and passes through the place where the cut
  // one ends. Any other would hide where the time went.
  for (const attach::ThreadLink::CutSample& cut : std::exchange(link.cut_samples, {})) {
    NodeId outermost = tallies()[cut.stack].leaf;
    while (nodes()[outermost].caller >= root_count) outermost = nodes()[outermost].caller;
    const bool continues_it = walk.last_piece != sample.snapshot.stack.data() ||
                              std::ranges::count(frames_, nodes()[outermost].frame) > 0;
    if (needed <= cut.copied || !continues_it) continue;
    tables_.tallies[cut.stack].time -= cut.weight;
    tables_.tallies[tally].time += cut.weight;
    --tables_.tallies[cut.stack].samples;
    --tables_.samples;
  }
}

// Puts the kernel's frames and a word on the wait at the leaf, and returns the labels that say the same.
output::Index StackCounts::add_wait(const Sample& sample, const attach::Process& process) {
  const attach::Blockage& blockage = *sample.blockage;
  const std::string object = waits_.object_of(blockage, process);
  unwind::Frames leaves = {names_.add_text(
      marker_code,
      fmt::format("[{}{}{}{}{}]", attach::state_name(blockage.state), blockage.call.empty() ? "" : " in ",
                  blockage.call, object.empty() ? "" : ": ", object))};
  for (const std::string& function : blockage.kernel_frames)
    leaves.push_back(names_.add_text(kernel_code, function));
  frames_.insert(frames_.begin(), leaves.begin(), leaves.end());

  threads_[sample.link.get()] = {sample.link};
  output::Labels labels = labels_of(*sample.label, blockage.state);
  if (!blockage.call.empty()) labels[output::label::wait] = blockage.call;
  if (!object.empty()) labels[output::label::waits_on] = output::printable(object);
  return index_of(labels);
}

output::Index StackCounts::labels_when_running(const Sample& sample) {
  KnownThread& thread = threads_[sample.link.get()];
  if (thread.label != sample.label)
    thread = {sample.link, sample.label, index_of(labels_of(*sample.label, attach::ThreadState::running))};
  return thread.labels_when_running;
}

output::Index StackCounts::index_of(const output::Labels& labels) {
  const bool fits = label_sets().size() < most_label_sets || tables_.label_ids.contains(labels);
  const auto [entry, is_new] = tables_.label_ids.try_emplace(fits ? labels : output::Labels(),
                                                             static_cast<output::Index>(label_sets().size()));
  if (is_new) tables_.label_sets.push_back(entry->first);
  return entry->second;
}

std::size_t StackCounts::tally_of(NodeId leaf, output::Index labels, WalkEnd end) {
  const auto [entry, is_new] = tables_.tally_ids.try_emplace(std::uint64_t{leaf} << 32 | labels, tallies().size());
  if (is_new) tables_.tallies.push_back({leaf, labels, 0, {}, end});
  return entry->second;
}

StackCounts::NodeId StackCounts::node_of(NodeId root, const unwind::Frames& frames) {
  NodeId node = root;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    const auto [entry, is_new] = tables_.node_ids.try_emplace({node, *frame}, static_cast<NodeId>(nodes().size()));
    if (is_new) {
      tables_.nodes.push_back(entry->first);
      names_.add(*frame);
    }
    node = entry->second;
  }
  return node;
}

void StackCounts::start_afresh() {
  const Tables old = std::exchange(tables_, {});
  std::set<unwind::Frame> kept;
  for (auto& [key, thread] : threads_) {
    thread.label.reset();
    const auto link = thread.link.lock();
    if (!link || !link->last_stack) continue;
    const Tally& tally = old.tallies[*link->last_stack];
    frames_.clear();
    NodeId node = tally.leaf;
    for (; node >= root_count; node = old.nodes[node].caller) frames_.push_back(old.nodes[node].frame);
    kept.insert(frames_.begin(), frames_.end());
    link->last_stack = tally_of(node_of(node, frames_), index_of(old.label_sets[tally.labels]), tally.end);
    link->cut_samples.clear();
  }
  names_.trim(kept);
  waits_.forget();
}

}  // namespace sampler::cli
