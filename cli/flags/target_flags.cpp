#include "cli/flags/flags.h"
#include "cli/units.h"
#include "cli/usage_error.h"
#include "output/base/text.h"

namespace sampler::cli::flags {

void add_targets(CLI::App& command, TargetWords& words, attach::ProcessSelector& selector) {
  command.add_option("PID", words.ids, "A process id, or a process's name; there may be several")->type_name("");
  add_target_flags(command, words, selector);
}

void add_target_flags(CLI::App& command, TargetWords& words, attach::ProcessSelector& selector) {
  add_each(command, "-p,--pid", "PID", "A process, or several with commas between them", [&](Text list) {
    for (const std::string& id : CLI::detail::split(list, ',')) words.ids.push_back(id);
  });
  add_list(command, "--name", "REGEX", "Every process whose name or command line matches; repeatable",
           words.patterns);
  add_list(command, "--cgroup", "PATH", "Every process of a cgroup, such as a container or a pod; repeatable",
           selector.cgroups);
  add_list(command, "--unit", "NAME", "Every process of a systemd unit; repeatable", selector.units);
  command.add_flag("-a,--all", selector.all, "Every process that you may trace");
}

void complete_targets(const TargetWords& words, attach::ProcessSelector& selector) {
  if (selector.all && (!words.ids.empty() || !words.patterns.empty() || selector.has_groups()))
    throw UsageError("--all leaves nothing for a PID, --name, --cgroup or --unit to add",
                     "leave --all out, or those");
  std::vector<output::Pattern> patterns;
  patterns.reserve(words.patterns.size());
  for (Text pattern : words.patterns) {
    // As from a variable that was not set.
    if (pattern.empty()) throw UsageError("--name has no pattern", "give one, or use --all for every process");
    patterns.push_back(parse_pattern("--name", pattern));
  }
  if (!patterns.empty()) {
    selector.matches = [patterns](std::string_view name) {
      const std::string text = output::printable(name);
      return std::ranges::any_of(patterns, [&](const output::Pattern& pattern) { return pattern.matches(text); });
    };
  }
  if (words.ids.empty() && selector.is_empty())
    throw UsageError(
        "PID is required",
        "give a process's id or name, or --name, --cgroup, --unit or --all; see `sampler attach --help`");
}

}  // namespace sampler::cli::flags
