#include "cli/targets.h"

#include <fmt/format.h>

#include "cli/exit_if_stuck.h"

namespace sampler::cli {
namespace {

std::string describe_targets(const attach::Processes& processes, const TargetWords& words,
                             const attach::ProcessSelector& selector) {
  constexpr std::size_t most_ids = 8;
  if (selector.all) return "all processes";
  std::vector<std::string> parts;
  std::vector<attach::ProcessId> ids(processes.size());
  std::ranges::transform(processes, ids.begin(), &attach::Process::id);
  if (ids.size() > most_ids) {
    parts.push_back(fmt::format("{} processes", ids.size()));
  } else if (!ids.empty()) {
    parts.push_back(fmt::format("process{} {}", ids.size() > 1 ? "es" : "", fmt::join(ids, ", ")));
  }
  const auto add = [&](std::string_view kind, const std::vector<std::string>& names) {
    if (!names.empty()) parts.push_back(fmt::format("{} '{}'", kind, fmt::join(names, "', '")));
  };
  add("processes that match", words.patterns);
  add("cgroup", selector.cgroups);
  add("unit", selector.units);
  return fmt::format("{}", fmt::join(parts, " and "));
}

}  // namespace

Targets open_targets(const TargetWords& words, const attach::ProcessSelector& selector, bool with_children,
                     bool needs_ptrace) {
  attach::check_targets(words.ids.size(), selector);
  Targets targets;
  for (const std::string& word : words.ids) {
    try {
      const ExitIfStuck exit_if_stuck(word);
      auto process = attach::open_process(word, with_children, needs_ptrace);
      if (std::ranges::count(targets.processes, process->id(), &attach::Process::id) == 0)
        targets.processes.push_back(std::move(process));
    } catch (const attach::Error& error) {
      if (words.ids.size() == 1 && selector.is_empty()) throw;
      targets.refusals.add({0, word, error});
    }
  }
  if (targets.processes.empty() && selector.is_empty()) {
    const attach::Error& first = targets.refusals.named.front().error;
    throw attach::Error(fmt::format("none of the {} processes can be sampled; {}", words.ids.size(), first.what()),
                        first.remedy());
  }
  if (!targets.processes.empty()) targets.id = targets.processes.front()->id();
  targets.description = describe_targets(targets.processes, words, selector);
  return targets;
}

}  // namespace sampler::cli
