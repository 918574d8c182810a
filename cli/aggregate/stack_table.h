#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/resolve/sample.h"

namespace sampler::cli {

// In place of a module, for the kernel's functions, which are known by their names alone.
constexpr symbols::ModuleId kernel_code = UINT32_MAX;

inline unwind::Frame kernel_frame(const std::string& function) {
  return {kernel_code, std::hash<std::string>()(function)};
}

// Gives each distinct stack a number. Stacks share their callers, so memory follows the distinct paths.
class StackTable {
 public:
  using Id = std::uint32_t;

  // The nodes with no caller, which say what kind of stack hangs from them.
  enum Root : Id { complete, incomplete, unsampled, not_stopped, root_count };

  struct Node {
    Id caller = 0;
    unwind::Frame frame;

    bool operator==(const Node&) const = default;
  };

  Id intern(const Stack& stack);
  Stack stack_of(Id id, unwind::WalkEnd end) const;

  // Leaf first, the kernel's too.
  unwind::Frames frames_of(Id id) const;
  Root root_of(Id id) const;

  // New ones come last.
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::string& kernel_function(const unwind::Frame& frame) const {
    return kernel_functions_.at(frame.offset);
  }

 private:
  struct NodeHash {
    std::size_t operator()(const Node& node) const noexcept {
      return unwind::FrameHash()(node.frame) + std::size_t{node.caller} * 0x9e3779b1U;
    }
  };

  Id callee_of(Id caller, const unwind::Frame& frame);

  std::vector<Node> nodes_ = std::vector<Node>(root_count);
  std::unordered_map<Node, Id, NodeHash> ids_;
  std::vector<Id> last_path_;  // from the root down
  std::unordered_map<std::uint64_t, std::string> kernel_functions_;
};

}  // namespace sampler::cli
