#include "output/formats/speedscope.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "output/base/text.h"
#include "output/formats/time_order.h"
#include "output/profile/limits.h"
#include "output/profile/processes.h"

namespace sampler::output {
namespace {

std::string frames_of(const Profile& profile, const Grouping& grouping) {
  std::map<std::pair<std::string_view, std::string_view>, std::uint32_t> start_lines;
  for (const Function& function : profile.functions)
    start_lines.try_emplace({function.name, function.file}, function.start_line);
  std::vector<std::string> frames;
  for (const std::string& name : grouping.names()) {
    const std::string_view file = grouping.home_of(static_cast<Index>(frames.size())).file;
    std::string place;
    if (!file.empty()) {
      place = R"(,"file":)" + json_string(file);
      if (const std::uint32_t line = start_lines[{name, file}]; line != 0)
        place += fmt::format(R"(,"line":{})", line);
    }
    frames.push_back(fmt::format(R"({{"name":{}{}}})", json_string(name), place));
  }
  return fmt::format("{}", fmt::join(frames, ","));
}

// The frames of each stack, root first, as a JSON list.
std::vector<std::string> frame_lists(const Profile& profile, const Grouping& grouping) {
  std::vector<std::string> lists;
  std::vector<Index> path;
  std::size_t size = 0;
  for (const Stack& stack : profile.stacks) {
    grouping.path_of(stack, path);
    lists.push_back(fmt::format("[{}]", fmt::join(path.rbegin(), path.rend(), ",")));
    limit::check_output(size += lists.back().size());
  }
  return lists;
}

// The samples of one thread, which speedscope lays end to end.
struct SampleRow {
  std::vector<std::string_view> stacks;
  std::vector<Weight> weights;
  Weight length = 0;

  void add(std::string_view stack, Weight weight) {
    stacks.push_back(stack);
    weights.push_back(weight);
    length += weight;
  }
  void continue_with(std::string_view stack, Weight weight) {
    if (stacks.empty() || stacks.back() != stack) add(stack, 0);
    weights.back() += weight;
    length += weight;
  }
};

std::vector<SampleRow> rows_of_totals(const Profile& profile, const Threads& threads,
                                      const std::vector<std::string>& lists) {
  std::vector<SampleRow> rows(threads.all().size());
  for (std::size_t index = 0; index < lists.size(); ++index)
    rows[threads.of(profile.stacks[index])].add(lists[index], profile.stacks[index].weight);
  return rows;
}

// Returns the grain that this took.
Nanoseconds fit_budget(std::vector<Slice>& slices, Nanoseconds grain, const std::vector<std::string>& lists) {
  std::size_t most = speedscope_budget;
  for (const std::string& list : lists) most += list.size();
  for (std::size_t before = SIZE_MAX;;) {
    std::size_t size = 0;
    for (const Slice& slice : slices) size += lists[slice.stack].size();
    if (size <= most || slices.size() == before) {
      limit::check_output(size);
      return grain;
    }
    before = slices.size();
    SliceBudget(before).enforce(slices, grain);
  }
}

std::vector<SampleRow> rows_in_time_order(const Profile& profile, const Threads& threads,
                                          const std::vector<std::string>& lists) {
  std::vector<Slice> slices = profile.timeline->slices;
  const Nanoseconds grain = fit_budget(slices, profile.timeline->grain, lists);
  const Span extent = profile.timeline->extent();
  std::vector<SampleRow> rows;
  for (const std::vector<Slice>& of_thread : in_time_order(profile, threads, std::move(slices), grain)) {
    SampleRow& row = rows.emplace_back();
    const auto pause_until = [&](Nanoseconds time) {
      const Nanoseconds gap = time - extent.start - row.length;
      if (profile.measure.is_time() && is_pause(profile, gap)) row.add("[]", gap);
    };
    for (const Slice& slice : of_thread) {
      pause_until(slice.start);
      row.continue_with(lists[slice.stack], slice.weight);
    }
    pause_until(extent.end);
  }
  return rows;
}

// The main threads of three Python services have the same name.
std::string title_of_row(const Profile& profile, const ProcessList& processes, const Threads::Thread& thread) {
  const bool tells_more = processes.all().size() > 1 && profile.label_sets[thread.labels].contains(label::title);
  return tells_more ? fmt::format("{}: {}", processes.of(thread.labels).title, thread.title) : thread.title;
}

}  // namespace

// Written as it goes, since a document in memory would take many times the profile's size.
std::string write_speedscope(const Profile& profile, const TextOptions& options) {
  const Grouping grouping(profile, options, Namesakes(profile));
  const Threads threads(profile);
  const ProcessList processes(profile);
  const Measure& measure = profile.measure;
  const double scale = measure.unit == unit::millionths ? one_count : 1;
  const std::vector<std::string> lists = frame_lists(profile, grouping);
  const std::vector<SampleRow> rows =
      profile.timeline ? rows_in_time_order(profile, threads, lists) : rows_of_totals(profile, threads, lists);

  std::string json = fmt::format(
      R"({{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"sampler","name":"sampler",)"
      R"("activeProfileIndex":0,"shared":{{"frames":[{}]}},"profiles":[)",
      frames_of(profile, grouping));
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const SampleRow& row = rows[index];
    std::vector<double> weights(row.weights.size());
    std::ranges::transform(row.weights, weights.begin(),
                           [&](Weight weight) { return static_cast<double>(weight) / scale; });
    fmt::format_to(
        std::back_inserter(json),
        R"({}{{"type":"sampled","name":{},"unit":"{}","startValue":0,"endValue":{},"samples":[{}],"weights":[{}]}})",
        index > 0 ? "," : "", json_string(title_of_row(profile, processes, threads.all()[index])),
        measure.is_time() || measure.unit == unit::bytes ? measure.unit : "none",
        static_cast<double>(row.length) / scale, fmt::join(row.stacks, ","), fmt::join(weights, ","));
    limit::check_output(json.size());
  }
  json += "]}\n";
  return json;
}

}  // namespace sampler::output
