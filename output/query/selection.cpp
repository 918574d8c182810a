#include "output/query/selection.h"

#include <algorithm>

#include "output/base/error.h"
#include "output/base/text.h"
#include "output/profile/unused_parts.h"
#include "output/query/waits.h"

namespace sampler::output {
namespace {

std::vector<bool> matching_locations(const Profile& profile, const std::vector<Pattern>& patterns) {
  std::vector<bool> functions;
  functions.reserve(profile.functions.size());
  for (const Function& function : profile.functions) functions.push_back(any_matches(patterns, function.name));
  std::vector<bool> locations;
  locations.reserve(profile.locations.size());
  for (const Location& location : profile.locations)
    locations.push_back(
        std::ranges::any_of(location.lines, [&](const Line& line) { return functions[line.function]; }));
  return locations;
}

void require_label(const Profile& profile, const char* key, const std::string& flag) {
  const auto has_it = [&](const Labels& labels) { return labels.contains(key); };
  if (profile.stacks.empty() || std::ranges::any_of(profile.label_sets, has_it)) return;
  throw Error("the profile has no data for " + flag,
              "use a .pb.gz file from sampler, or --focus on a name that is in the stacks");
}

std::vector<bool> wanted_label_sets(const Profile& profile, const Selection& selection) {
  if (!selection.threads.empty()) require_label(profile, label::thread, "--thread");
  if (!selection.process_ids.empty()) require_label(profile, label::process_id, "--pid");
  std::vector<bool> wanted;
  for (const Labels& labels : profile.label_sets) {
    const bool thread_fits = selection.threads.empty() ||
                             any_matches(selection.threads, label_of(labels, label::thread)) ||
                             any_matches(selection.threads, label_of(labels, label::thread_id));
    const auto& ids = selection.process_ids;
    wanted.push_back(thread_fits &&
                     (ids.empty() || std::ranges::count(ids, label_of(labels, label::process_id)) > 0));
  }
  return wanted;
}

// Returns whether there were any.
template <typename IsDropped>
bool drop_stacks(Profile& profile, const IsDropped& is_dropped) {
  constexpr Index gone = UINT32_MAX;
  std::vector<Index> moved_to;
  moved_to.reserve(profile.stacks.size());
  Index kept = 0;
  for (Stack& stack : profile.stacks) {
    moved_to.push_back(is_dropped(stack) ? gone : kept);
    if (moved_to.back() != gone) std::swap(profile.stacks[kept++], stack);
  }
  if (kept == profile.stacks.size()) return false;
  profile.stacks.resize(kept);
  if (profile.timeline) {
    for (Slice& slice : profile.timeline->slices) slice.stack = moved_to[slice.stack];
    std::erase_if(profile.timeline->slices, [](const Slice& slice) { return slice.stack == gone; });
  }
  // Names of what was filtered out must not travel on in a file.
  drop_unused_parts(profile);
  return true;
}

void note_filters(Profile& profile, const Selection& selection) {
  const auto note = [&](const std::string& flag) { note_filter(profile, flag); };
  for (const Pattern& pattern : selection.focus) note("--focus " + pattern.text());
  for (const Pattern& pattern : selection.ignore) note("--ignore " + pattern.text());
  for (const Pattern& pattern : selection.threads) note("--thread " + pattern.text());
  for (const std::string& id : selection.process_ids) note("--pid " + id);
  if (selection.no_idle) note("--no-idle");
  if (selection.times.from) note(selection.times.from->text);
  if (selection.times.to) note(selection.times.to->text);
}

void filter_stacks(Profile& profile, const Selection& selection) {
  const std::vector<bool> wanted = wanted_label_sets(profile, selection);
  const std::vector<bool> focused = matching_locations(profile, selection.focus);
  const std::vector<bool> ignored = matching_locations(profile, selection.ignore);
  const auto has_one_of = [](const Stack& stack, const std::vector<bool>& locations) {
    return std::ranges::any_of(stack.locations, [&](Index location) { return locations[location]; });
  };
  auto waits = selection.no_idle ? std::optional<Waits>(profile) : std::nullopt;
  bool makes_holes = false;
  drop_stacks(profile, [&](const Stack& stack) {
    if (!wanted[stack.labels]) return true;
    const bool is_dropped = (!selection.focus.empty() && !has_one_of(stack, focused)) ||
                            (!selection.ignore.empty() && has_one_of(stack, ignored)) ||
                            (waits && waits->is_idle(stack));
    makes_holes |= is_dropped;
    return is_dropped;
  });
  if (profile.timeline) profile.timeline->has_holes |= makes_holes;
}

}  // namespace

void note_filter(Profile& profile, const std::string& flag) {
  profile.filters += (profile.filters.empty() ? "" : " ") + printable(flag);
}

void select_spans(Profile& profile, const std::vector<Span>& spans) {
  std::erase_if(profile.events, [](const Profile& events) { return !events.timeline; });
  for_each_measure(profile, [&](Profile& part) {
    keep_spans(part, spans);
    drop_stacks(part, [](const Stack& stack) { return stack.samples == 0 && stack.weight == 0; });
  });
}

double select(Profile& profile, const Selection& selection) {
  const Weight before = total_weight(profile);
  for_each_measure(profile, [&](Profile& part) { filter_stacks(part, selection); });
  if (selection.times.is_given()) select_spans(profile, {span_of(profile, selection.times)});
  note_filters(profile, selection);
  // Two such parts of one file are not the same time twice.
  if (profile.statistics && !profile.filters.empty()) profile.statistics->trigger.clear();
  return before > 0 ? static_cast<double>(total_weight(profile)) / static_cast<double>(before) : 1;
}

}  // namespace sampler::output
