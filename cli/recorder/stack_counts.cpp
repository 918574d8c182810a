#include "cli/recorder/stack_counts.h"

#include <fmt/core.h>

#include "output/text.h"

namespace sampler::cli {
namespace {

using attach::Sample;
using unwind::WalkEnd;

constexpr std::size_t most_cut_samples = 1024;

std::string generation_name(std::optional<int> generation) {
  return generation ? fmt::format("gen{}", *generation) : "none";
}

output::Labels labels_of(const attach::ThreadLabel& thread, attach::ThreadState state,
                         const unwind::RuntimeState& runtime) {
  output::Labels labels = {{output::label::process, output::printable(thread.process_name)},
                           {output::label::process_id, std::to_string(thread.process_id)},
                           {output::label::thread, output::printable(thread.thread_name)},
                           {output::label::state, std::string(attach::state_name(state))}};
  if (thread.thread_id != 0) labels[output::label::thread_id] = std::to_string(thread.thread_id);
  if (runtime.knows_collections) labels[output::label::gc] = generation_name(runtime.generation);
  if (runtime.activity) labels[output::label::activity] = name_of(*runtime.activity);
  if (runtime.holds_gil) labels[output::label::gil] = *runtime.holds_gil ? "held" : "not held";
  if (!runtime.domain.empty()) labels[output::label::domain] = output::printable(runtime.domain);
  return labels;
}

}  // namespace

void StackCounts::add(WalkedBatch& batch) {
  for (WalkedSample& walked : batch.samples) {
    const Sample& sample = walked.sample;
    const std::size_t index = tally_of(walked, batch);
    tables_.tallies[index].samples += sample.count;
    tables_.tallies[index].time += sample.weight;
    tables_.samples += sample.count;
    if (sample.kind == Sample::Kind::same_stack) move_pauses(sample, *batch.runtimes, index);
  }
  if (threads_.size() > next_thread_sweep_) {
    std::erase_if(threads_, [](const auto& entry) { return entry.second.link.expired(); });
    next_thread_sweep_ = 2 * threads_.size() + 16;
  }
}

std::size_t StackCounts::tally_of(WalkedSample& walked, const WalkedBatch& batch) {
  const Sample& sample = walked.sample;
  attach::ThreadLink& link = *sample.link;
  if (sample.kind == Sample::Kind::same_stack && link.last_stack) return *link.last_stack;
  if (sample.kind != Sample::Kind::new_stack) {
    return tally_of(sample.kind == Sample::Kind::not_stopped ? not_stopped : unsampled,
                    labels_when_running(sample, {}), WalkEnd::root);
  }
  unwind::Frames& frames = walked.frames;
  WalkEnd end = walked.end;
  const unwind::RuntimeState state =
      batch.runtimes->settle({sample.snapshot.time, batch.walked, *sample.label, frames, end,
                              sample.blockage != nullptr, sample.snapshot.notes});
  const output::Index labels = sample.blockage ? add_wait(walked, state) : labels_when_running(sample, state);
  if (nodes().size() + tallies().size() > most_frames && frames.size() > 1) {
    frames.resize(1);
    end = WalkEnd::too_deep;
  }
  const std::size_t tally = tally_of(node_of(end == WalkEnd::root ? complete : incomplete, frames), labels, end);
  if (walked.needed) replace_cut_samples(walked, tally);
  if (walked.cut_at && link.cut_samples.size() < most_cut_samples)
    link.cut_samples.push_back({tally, sample.weight, *walked.cut_at});
  return link.last_stack.emplace(tally);
}

// Only the very next stack may stand in, and only if it is deep too and passes through the place where the cut one
// ends. Any other would hide where the time went.
void StackCounts::replace_cut_samples(const WalkedSample& walked, std::size_t tally) {
  for (const attach::ThreadLink::CutSample& cut : std::exchange(walked.sample.link->cut_samples, {})) {
    NodeId outermost = tallies()[cut.stack].leaf;
    while (nodes()[outermost].caller >= root_count) outermost = nodes()[outermost].caller;
    const bool continues_it = walked.needed == WalkedSample::other_stack ||
                              std::ranges::count(walked.frames, nodes()[outermost].frame) > 0;
    if (walked.needed <= cut.copied || !continues_it) continue;
    tables_.tallies[cut.stack].time -= cut.weight;
    tables_.tallies[tally].time += cut.weight;
    --tables_.tallies[cut.stack].samples;
    --tables_.samples;
  }
}

// A wait has one stack, and may outlast many collections.
void StackCounts::move_pauses(const Sample& sample, const unwind::RuntimeSet& runtimes, std::size_t tally) {
  const attach::Time end = sample.snapshot.time;
  const attach::Time start = end - sample.weight;
  std::map<int, attach::Duration> paused;
  for (const unwind::Pause& pause : runtimes.pauses_between(start, end))
    paused[pause.generation] += std::min(pause.end, end) - std::max(pause.start, start);
  for (const auto& [generation, time] : paused) {
    const Tally whole = tallies()[tally];
    output::Labels labels = label_sets()[whole.labels];
    labels[output::label::gc] = generation_name(generation);
    const std::size_t part = tally_of(whole.leaf, index_of(labels), whole.end);
    const std::uint64_t samples =
        sample.count * static_cast<std::uint64_t>(time.count()) / std::max<std::uint64_t>(sample.weight.count(), 1);
    tables_.tallies[tally].time -= time;
    tables_.tallies[part].time += time;
    tables_.tallies[tally].samples -= samples;
    tables_.tallies[part].samples += samples;
  }
}

// Puts the kernel's frames and a word on the wait at the leaf, and returns the labels that say the same.
output::Index StackCounts::add_wait(WalkedSample& walked, const unwind::RuntimeState& state) {
  const Sample& sample = walked.sample;
  const attach::Blockage& blockage = *sample.blockage;
  const std::string& object = walked.waits_on;
  unwind::Frames leaves = {names_.add_text(
      marker_code,
      fmt::format("[{}{}{}{}{}]", attach::state_name(blockage.state), blockage.call.empty() ? "" : " in ",
                  blockage.call, object.empty() ? "" : ": ", object))};
  for (const std::string& function : blockage.kernel_frames)
    leaves.push_back(names_.add_text(kernel_code, function));
  walked.frames.insert(walked.frames.begin(), leaves.begin(), leaves.end());

  threads_[sample.link.get()] = {sample.link};
  output::Labels labels = labels_of(*sample.label, blockage.state, state);
  if (!blockage.call.empty()) labels[output::label::wait] = blockage.call;
  if (!object.empty()) labels[output::label::waits_on] = output::printable(object);
  return index_of(labels);
}

output::Index StackCounts::labels_when_running(const Sample& sample, const unwind::RuntimeState& state) {
  KnownThread& thread = threads_[sample.link.get()];
  if (thread.label != sample.label || thread.state != state)
    thread = {sample.link, sample.label, state,
              index_of(labels_of(*sample.label, attach::ThreadState::running, state))};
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
    unwind::Frames frames;
    NodeId node = tally.leaf;
    for (; node >= root_count; node = old.nodes[node].caller) frames.push_back(old.nodes[node].frame);
    kept.insert(frames.begin(), frames.end());
    link->last_stack = tally_of(node_of(node, frames), index_of(old.label_sets[tally.labels]), tally.end);
    link->cut_samples.clear();
  }
  names_.trim(kept);
}

}  // namespace sampler::cli
