#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "attach/base/error.h"
#include "attach/target/process.h"

namespace sampler::attach {

// Which processes are targets besides those that were named one by one, whenever they start.
struct ProcessSelector {
  std::function<bool(std::string_view)> matches;  // given a name or a command line; may be null
  std::vector<std::string> cgroups;
  std::vector<std::string> units;
  bool all = false;

  bool has_groups() const { return !cgroups.empty() || !units.empty(); }
  bool is_empty() const { return !matches && !has_groups() && !all; }
};

// The processes that were wanted and cannot be sampled.
struct Refusals {
  static constexpr std::size_t most_named = 20;

  struct Refusal {
    ProcessId id = 0;  // 0 if it was not found
    std::string name;
    Error error;
    bool is_child = false;  // it was wanted for its parent's sake
  };

  std::uint64_t count = 0;
  std::vector<Refusal> named;  // the first few

  void add(Refusal refusal) {
    ++count;
    if (named.size() < most_named) named.push_back(std::move(refusal));
  }

  void add(const Refusals& more) {
    count += more.count - more.named.size();
    for (const Refusal& refusal : more.named) add(refusal);
  }
};

// Throws Error if this system cannot sample so many targets, or has no such cgroup or unit.
void check_targets(std::size_t named, const ProcessSelector& selector);

// The living processes that `selector` chooses and, if `with_children`, the descendants of those and of `named`.
Processes open_more(const Processes& named, const ProcessSelector& selector, bool with_children,
                    Refusals& refusals);

}  // namespace sampler::attach
