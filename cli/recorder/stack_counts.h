#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "attach/sample.h"
#include "cli/recorder/frame_names.h"
#include "output/profile.h"
#include "symbols/address_space.h"
#include "unwind/unwind.h"

namespace sampler::cli {

// Unwinds samples and adds them up. Stacks share their callers, so memory follows the distinct paths, not the time.
class StackCounts {
 public:
  using NodeId = std::uint32_t;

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
  };

  StackCounts(symbols::ModuleSet& modules, FrameNames& names) : modules_(modules), names_(names) {}

  void add(const attach::Batch& batch);

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Tally>& tallies() const { return tallies_; }
  const std::vector<output::Labels>& label_sets() const { return label_sets_; }
  std::uint64_t samples() const { return samples_; }

 private:
  struct NodeHash {
    std::size_t operator()(const Node& node) const noexcept {
      return unwind::FrameHash()(node.frame) + std::size_t{node.caller} * 0x9e3779b1U;
    }
  };
  struct KnownProcess {
    std::shared_ptr<const attach::MemoryMap> code;
    symbols::AddressSpace space;
  };
  using LabelKey = std::tuple<attach::ProcessId, attach::ThreadId, std::string, std::string, attach::ThreadState,
                              std::string_view>;

  std::size_t tally_of(const attach::Sample& sample, const symbols::AddressSpace& space);
  std::size_t tally_of(NodeId leaf, const attach::Sample& sample, unwind::WalkEnd end);
  void learn_from(const attach::Sample& sample, const unwind::Walk& walk, std::size_t tally);
  NodeId node_of(NodeId root, const unwind::Frames& frames);
  output::Index labels_of(const attach::Sample& sample);

  symbols::ModuleSet& modules_;
  FrameNames& names_;
  unwind::RuleCache rules_;
  unwind::Frames frames_;
  std::unordered_map<const attach::Process*, KnownProcess> processes_;
  std::vector<Node> nodes_ = std::vector<Node>(root_count);
  std::unordered_map<Node, NodeId, NodeHash> node_ids_;
  std::vector<Tally> tallies_;
  std::unordered_map<std::uint64_t, std::size_t> tally_ids_;
  std::vector<output::Labels> label_sets_;
  std::map<LabelKey, output::Index> label_ids_;
  std::uint64_t samples_ = 0;
};

}  // namespace sampler::cli
