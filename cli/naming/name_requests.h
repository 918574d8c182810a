#pragma once

#include <memory>
#include <unordered_set>
#include <utility>
#include <vector>

#include "cli/aggregate/stack_table.h"
#include "symbols/module_names.h"
#include "symbols/module_set.h"

namespace sampler::cli {

// Frames that need a name, with all that another thread needs to find it.
struct NameRequests {
  std::uint64_t interval = 0;  // the number of the one whose stacks have them
  std::vector<std::shared_ptr<symbols::ModuleNames>> modules;
  unwind::Frames frames;
  // Generated code and the kernel's, which are in no file. A name replaces an earlier one.
  std::vector<std::pair<unwind::Frame, symbols::Naming>> known;

  bool is_empty() const { return frames.empty() && known.empty(); }
};

// Makes the requests, on the thread that owns `modules`.
class NameRequester {
 public:
  explicit NameRequester(symbols::ModuleSet& modules) : modules_(modules) {}

  void add(const unwind::Frame& frame);
  unwind::Frame add_kernel_function(const std::string& function);
  // The frames that `stacks` has gained since the last call.
  void add_new(const StackTable& stacks);

  // With the methods whose names have come late.
  NameRequests take();

  // The next table is an empty one. Take the requests first.
  void start_interval();

 private:
  symbols::ModuleSet& modules_;
  NameRequests requests_;
  std::size_t nodes_seen_ = StackTable::root_count;
  std::unordered_set<unwind::Frame, unwind::FrameHash> known_;
  std::unordered_set<symbols::ModuleId> modules_seen_;
};

}  // namespace sampler::cli
