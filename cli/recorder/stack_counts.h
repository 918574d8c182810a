#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "cli/recorder/frame_names.h"
#include "cli/recorder/sample_walker.h"
#include "output/profile.h"

namespace sampler::cli {

// Adds samples up. Stacks share their callers, so memory follows the distinct paths, not the time.
class StackCounts {
 public:
  using NodeId = std::uint32_t;

  // Past the first of these a new stack keeps only its leaf, and past the second a new thread has no labels.
  static constexpr std::size_t most_frames = 2'000'000;
  static constexpr std::size_t most_label_sets = 100'000;

  // The nodes with no parent, which say what kind of stack hangs from them.
  enum Root : NodeId { complete, incomplete, unsampled, not_stopped, root_count };

  struct Node {
    NodeId caller = 0;
    unwind::Frame frame;

    bool operator==(const Node&) const = default;
  };

  struct Tally {
    NodeId leaf = 0;
    output::Index labels = 0;
    std::uint64_t samples = 0;
    attach::Duration time{};
    unwind::WalkEnd end = unwind::WalkEnd::root;

    bool is_empty() const { return samples == 0 && time <= attach::Duration(); }
  };

  explicit StackCounts(FrameNames& names) : names_(names) {}

  void add(WalkedBatch& batch);

  // Forgets all but the stacks in which living threads were last seen.
  void start_afresh();

  const std::vector<Node>& nodes() const { return tables_.nodes; }
  const std::vector<Tally>& tallies() const { return tables_.tallies; }
  const std::vector<output::Labels>& label_sets() const { return tables_.label_sets; }
  std::uint64_t samples() const { return tables_.samples; }
  bool is_full() const {
    return nodes().size() + tallies().size() > most_frames || label_sets().size() > most_label_sets;
  }

 private:
  struct NodeHash {
    std::size_t operator()(const Node& node) const noexcept {
      return unwind::FrameHash()(node.frame) + std::size_t{node.caller} * 0x9e3779b1U;
    }
  };
  struct Tables {
    std::vector<Node> nodes = std::vector<Node>(root_count);
    std::unordered_map<Node, NodeId, NodeHash> node_ids;
    std::vector<Tally> tallies;
    std::unordered_map<std::uint64_t, std::size_t> tally_ids;
    std::vector<output::Labels> label_sets;
    std::map<output::Labels, output::Index> label_ids;
    std::uint64_t samples = 0;
  };
  // The labels of a running thread seldom change.
  struct KnownThread {
    std::weak_ptr<attach::ThreadLink> link;
    std::shared_ptr<const attach::ThreadLabel> label;
    unwind::RuntimeState state;
    output::Index labels_when_running = 0;
  };

  std::size_t tally_of(WalkedSample& walked, const WalkedBatch& batch);
  std::size_t tally_of(NodeId leaf, output::Index labels, unwind::WalkEnd end);
  void replace_cut_samples(const WalkedSample& walked, std::size_t tally);
  void move_pauses(const attach::Sample& sample, const unwind::RuntimeSet& runtimes, std::size_t tally);
  output::Index add_wait(WalkedSample& walked, const unwind::RuntimeState& state);
  NodeId node_of(NodeId root, const unwind::Frames& frames);
  output::Index labels_when_running(const attach::Sample& sample, const unwind::RuntimeState& state);
  output::Index index_of(const output::Labels& labels);

  FrameNames& names_;
  std::unordered_map<const attach::ThreadLink*, KnownThread> threads_;
  std::size_t next_thread_sweep_ = 0;
  Tables tables_;
};

}  // namespace sampler::cli
