#include "output/gate/runs.h"

#include "output/base/error.h"
#include "output/gate/identity.h"
#include "output/profile/measures.h"
#include "output/profile/processes.h"
#include "output/query/sightings.h"

namespace sampler::output {
namespace {

constexpr const char* run_label = "sampler run";
constexpr std::size_t most_runs = RunSet().size();

}  // namespace

Tally Runs::tally_of(std::size_t stack) const {
  Tally tally(profile.stacks[stack]);
  if (!drifts.empty()) tally.drift = drifts[stack] * tally.weight;
  return tally;
}

void RunCollector::add(Side side, Profile run) {
  if (runs_.count == most_runs) throw Error("it is past the limit of 500 runs", "compare fewer at a time");
  const ProcessList processes(run);
  for (Index index = 0; index < run.label_sets.size(); ++index) {
    Labels& labels = run.label_sets[index];
    labels[run_label] = std::to_string(runs_.count);
    // Ids differ from run to run, so a process goes by its title.
    if (const std::string& title = processes.of(index).title; !title.empty()) labels[label::title] = title;
    labels.erase(label::process_id);
    labels.erase(label::thread_id);
  }
  (side == Side::base ? runs_.base_lacks_events : runs_.new_lacks_events) |= lacks_events(run);
  unsteady_.push_back(find_unsteady_instructions(run));
  run.timeline.reset();
  run.events.clear();
  merger_.add(std::move(run));
  ++runs_.count;
  runs_.base_count += side == Side::base ? 1 : 0;
}

void RunCollector::note_drifts() {
  const Profile& profile = runs_.profile;
  runs_.drifts.reserve(profile.stacks.size());
  for (const Stack& stack : profile.stacks) {
    const Location& leaf = profile.locations[stack.locations.front()];
    float& drift = runs_.drifts.emplace_back();
    for (const UnsteadyInstruction& instruction : unsteady_[runs_.run_of(stack)]) {
      if (instruction.address == leaf.address &&
          instruction.function == profile.functions[leaf.lines.back().function].name)
        drift = static_cast<float>(instruction.drift);
    }
  }
}

Runs RunCollector::take() {
  runs_.profile = merger_.take();
  for (const Labels& labels : runs_.profile.label_sets)
    runs_.of_labels.push_back(static_cast<Index>(std::stoul(labels.at(run_label))));
  if (!runs_.are_repeated()) note_drifts();
  for (Function& function : runs_.profile.functions) function.name = stable_name(std::move(function.name));
  return std::move(runs_);
}

}  // namespace sampler::output
