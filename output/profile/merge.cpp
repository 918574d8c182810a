#include "output/profile/merge.h"

#include <fmt/core.h>

#include <algorithm>

#include "output/base/error.h"
#include "output/profile/limits.h"
#include "output/profile/measures.h"

namespace sampler::output {
namespace {

Weight rescaled(Weight weight, Weight from_period, Weight to_period) {
  return limit::sum(limit::product(weight / from_period, to_period),
                    limit::product(weight % from_period, to_period) / from_period);
}

// Whole counts give way to fractions, and both to a real unit.
int rank_of(const Measure& measure) { return !measure.is_samples() ? 2 : measure.unit == unit::count ? 0 : 1; }

template <typename Item>
std::vector<Index> add_all(Interner<Item>& merged, std::vector<Item>& items) {
  std::vector<Index> indexes;
  indexes.reserve(items.size());
  for (Item& item : items) indexes.push_back(merged.add(std::move(item)));
  return indexes;
}

}  // namespace

std::size_t Merger::SamePath::operator()(const Stack& stack) const {
  const std::string_view bytes(reinterpret_cast<const char*>(stack.locations.data()),
                               stack.locations.size() * sizeof(Index));
  return hash_of(bytes, stack.labels);
}

void Merger::add(Profile profile) {
  add_events(profile);
  if (!head_) {
    head_ = {profile.measure, profile.period, profile.started, profile.duration};
    head_->statistics = profile.statistics;
    head_->host = profile.host;
    head_->filters = profile.filters;
    return add_parts(profile);
  }
  if (profile.measure != head_->measure) profile.timeline.reset();
  agree_on_measure(profile);
  if (head_->host != profile.host) head_->host.clear();
  if (head_->started.count() == 0 || (profile.started.count() != 0 && profile.started < head_->started))
    head_->started = profile.started;
  head_->duration = std::chrono::nanoseconds(limit::sum(head_->duration.count(), profile.duration.count()));
  if (head_->statistics && profile.statistics) {
    add_statistics(*head_->statistics, *profile.statistics);
  } else {
    head_->statistics.reset();
  }
  add_parts(profile);
}

void Merger::agree_on_measure(Profile& profile) {
  const Measure& before = head_->measure;
  if (profile.measure == before) {
    head_->period = std::min(head_->period, profile.period);
  } else if (rank_of(profile.measure) < rank_of(before)) {
    for (Stack& stack : profile.stacks) stack.weight = rescaled(stack.weight, profile.period, head_->period);
  } else if (rank_of(profile.measure) > rank_of(before)) {
    for (Index index = 0; index < stacks_.items().size(); ++index)
      stacks_[index].weight = rescaled(stacks_[index].weight, head_->period, profile.period);
    weight_ = rescaled(weight_, head_->period, profile.period);
    head_->measure = profile.measure;
    head_->period = profile.period;
  } else {
    throw Error(fmt::format("it measures {} ({}), and the files before it {} ({})", profile.measure.name,
                            profile.measure.unit, before.name, before.unit),
                "give profiles that measure the same thing");
  }
}

void Merger::add_parts(Profile& profile) {
  const std::vector<Index> mappings = add_all(mappings_, profile.mappings);
  const std::vector<Index> functions = add_all(functions_, profile.functions);
  const std::vector<Index> label_sets = add_all(label_sets_, profile.label_sets);
  for (Location& location : profile.locations) {
    if (location.mapping) location.mapping = mappings[*location.mapping];
    for (Line& line : location.lines) line.function = functions[line.function];
  }
  const std::vector<Index> locations = add_all(locations_, profile.locations);
  std::vector<TimelineMerger::Place> places;
  places.reserve(profile.stacks.size());
  for (Stack& stack : profile.stacks) {
    for (Index& location : stack.locations) location = locations[location];
    const std::size_t known = stacks_.items().size();
    const Index place = stacks_.add(Stack{std::move(stack.locations), label_sets[stack.labels]});
    Stack& merged = stacks_[place];
    places.push_back({place, profile.timeline && is_blocked(label_sets_[merged.labels])});
    if (stacks_.items().size() > known) {
      for (const Index location : merged.locations) frames_ += locations_[location].lines.size();
    }
    weight_ = limit::sum(weight_, stack.weight);
    merged.samples += stack.samples;
    merged.weight += stack.weight;
  }
  limit::check(stacks_.items().size(), limit::stacks, "stacks, with the files before it");
  limit::check(frames_, limit::frames, "frames, with the files before it");
  timelines_.add(profile, places);
}

void Merger::add_events(Profile& profile) {
  for (Profile& events : profile.events) {
    events_.resize(event_measures().size());
    events.started = profile.started;
    const auto kind = event_measure_named(events.measure.name) - event_measures().data();
    events_.at(static_cast<std::size_t>(kind)).add(std::move(events));
  }
}

void Merger::take_events(Profile& merged) {
  for (Merger& merger : std::exchange(events_, {})) {
    if (!merger.head_) continue;
    Profile& events = merged.events.emplace_back(merger.take());
    const std::chrono::nanoseconds started = std::exchange(events.started, {});
    if (!merged.timeline) events.timeline.reset();
    if (!merged.timeline || !events.timeline) continue;
    events.timeline->move_origin((merged.started - started).count());
    events.timeline->recorded = merged.timeline->recorded;
  }
}

Profile Merger::take() {
  Profile merged = std::exchange(head_, std::nullopt).value_or(Profile());
  merged.mappings = mappings_.take();
  merged.functions = functions_.take();
  merged.locations = locations_.take();
  merged.label_sets = label_sets_.take();
  merged.stacks = stacks_.take();
  merged.timeline = std::exchange(timelines_, {}).take();
  take_events(merged);
  weight_ = 0;
  frames_ = 0;
  return merged;
}

}  // namespace sampler::output
