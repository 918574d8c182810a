#include "output/timeline/timeline_writer.h"

#include <fmt/chrono.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "output/profile/amounts.h"
#include "output/query/time_range.h"
#include "output/timeline/activity_chart.h"

namespace sampler::output {
namespace {

using Json = nlohmann::ordered_json;

struct TimelineReport {
  const Profile& profile;
  double kept = 1;
  Threads threads;
  std::vector<Spike> spikes;
  std::size_t spikes_left_out = 0;
  Activity activity;
};

std::string span_flags(const Span& span, const Style& style) {
  return styled_name(fmt::format("--from {:.3f}s --to {:.3f}s", in_seconds(span.start), in_seconds(span.end)),
                     style);
}

std::string timeline_json(const TimelineReport& report) {
  const Profile& profile = report.profile;
  const Activity& activity = report.activity;
  const bool is_events = profile.measure.is_events();
  const double scale = is_events ? 1e3 * one_second : 1e3;
  const char* first_columns = is_events ? "per_second" : "running";
  const auto columns_of = [&](const std::vector<double>& values) {
    Json list = Json::array();
    for (std::size_t index = 0; index < values.size(); ++index)
      list.push_back(activity.is_recorded[index] ? Json(std::round(values[index] * scale) / 1e3) : Json());
    return list;
  };
  Json threads = Json::array();
  for (const Activity::Lane& lane : activity.lanes) {
    const Labels& labels = profile.label_sets[report.threads.all()[lane.thread].labels];
    threads.push_back({{"name", label_of(labels, label::thread)},
                       {"pid", number_in(labels, label::process_id)},
                       {"tid", number_in(labels, label::thread_id)},
                       {first_columns, columns_of(lane.cores)},
                       {"stalled", columns_of(lane.stalled)},
                       {"queued", columns_of(lane.queued)}});
  }
  const Nanoseconds started = profile.started.count();
  const Json json = {{"samples", total_samples(profile)},
                     {"measure", profile.measure.name},
                     {"unit", profile.measure.unit},
                     {"weight", total_weight(profile)},
                     {"kept", report.kept},
                     {"view", "timeline"},
                     {"started", fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:06}Z",
                                             fmt::gmtime(static_cast<std::time_t>(started / one_second)),
                                             started % one_second / 1000)},
                     {"start_s", in_seconds(activity.extent.start)},
                     {"duration_s", in_seconds(activity.extent.length())},
                     {"grain_s", in_seconds(profile.timeline.value().grain)},
                     {"spikes", records_of(profile, report.spikes)},
                     {"spikes_left_out", report.spikes_left_out},
                     {"column_s", in_seconds(activity.column)},
                     {first_columns, columns_of(activity.all.cores)},
                     {"queued", columns_of(activity.all.queued)},
                     {"threads", threads},
                     {"threads_left_out", activity.threads_left_out}};
  return json.dump(2) + "\n";
}

std::string chain_of(std::vector<std::string> names, const Style& style) {
  constexpr std::ptrdiff_t shown = 3;
  names = styled_functions(names, {.full_names = style.full_names});
  const bool is_cut = std::ssize(names) > shown;
  return fmt::format("{}{}", is_cut ? "... > " : "",
                     fmt::join(is_cut ? names.end() - shown : names.begin(), names.end(), " > "));
}

std::string spike_table(const TimelineReport& report, const Style& style) {
  Table table({"#", "start", "length", "clock", "kind", "function"});
  const std::vector<SpikeRecord> records = records_of(report.profile, report.spikes);
  for (std::size_t index = 0; index < records.size(); ++index) {
    const SpikeRecord& spike = records[index];
    const std::string date = format_date(report.profile, report.spikes[index].start);
    table.add_function({std::to_string(index + 1), fmt::format("{:.3f} s", spike.start_s),
                        format_time(spike.duration_s), date.substr(date.find(' ') + 1), spike.kind},
                       spike.name);
    const std::string circumstances = circumstances_of(spike);
    table.add({"", "", "", "", ""},
              "thread " + threads_of(spike) + (circumstances.empty() ? "" : ", " + circumstances), 1);
    if (const std::vector<std::string>& callees = report.spikes[index].callees; !callees.empty())
      table.add({"", "", "", "", ""}, "mostly in " + chain_of(callees, style), 1);
  }
  std::string text = table.write(style);
  if (report.spikes_left_out > 0)
    text += fmt::format("\n{} left out by --top\n", format_count(report.spikes_left_out, "more spike"));
  const Spike& first = report.spikes.front();
  const auto is_off_cpu = [](const Spike& spike) {
    return spike.kind == Spike::Kind::stall && spike.stack.empty();
  };
  if (std::ranges::any_of(report.spikes, is_off_cpu))
    text += "\nTo see where a thread waits, record with --mode wall.\n";
  if (is_off_cpu(first)) return text;
  return text + fmt::format("\nFor the stacks of the first, pass {} to report, convert or diff.\n",
                            span_flags(first, style));
}

std::string timeline_text(const TimelineReport& report, const Style& style) {
  const Profile& profile = report.profile;
  const bool is_markdown = style.kind == Style::Kind::markdown;
  std::string text = fmt::format("{}, {}", describe_size(profile), describe_extent(profile));
  if (report.kept < 1) text += fmt::format("; the filters kept {} of the profile", format_share(report.kept));
  text += "\n";
  if (const Nanoseconds grain = profile.timeline.value().grain; grain > 0) {
    text += fmt::format("There were too many samples to keep the time of each, so times may be off by {}.\n",
                        format_time(in_seconds(grain)));
  }
  if (profile.stacks.empty()) return text;
  // Longer than a thread's name can be.
  const std::string fence = is_markdown ? std::string(chart_margin, '`') + "\n" : "";
  if (profile.measure.is_events()) {
    const std::vector<double>& rates = report.activity.all.cores;
    const Span busiest =
        report.activity.span_of(static_cast<std::size_t>(std::ranges::max_element(rates) - rates.begin()));
    return text + "\n" + fence + draw_events(report.activity, report.threads, profile.measure) + fence +
           fmt::format("\nFor the stacks of the highest column, pass {}.\n", span_flags(busiest, style));
  }
  text += "\n" + fence + draw_activity(report.activity, report.threads, report.spikes) + fence + "\n";
  if (!report.spikes.empty()) return text + spike_table(report, style);
  return text + (profile.measure.name == "cpu"
                     ? "No spikes. To find stalls in waits too, record with --mode wall.\n"
                     : "No spikes.\n");
}

}  // namespace

std::string write_timeline(const Profile& profile, double kept, std::size_t top, const Style& style) {
  constexpr std::size_t usual_width = 130;
  require_timeline(profile, "--timeline");
  TimelineReport report = {profile, kept, Threads(profile)};
  if (!profile.measure.is_events()) report.spikes = find_spikes(profile);
  const std::size_t most = top == 0 ? SIZE_MAX : top;
  report.spikes_left_out = report.spikes.size() - std::min(report.spikes.size(), most);
  report.spikes.resize(report.spikes.size() - report.spikes_left_out);
  std::vector<Index> wanted;
  wanted.reserve(report.spikes.size());
  for (const Spike& spike : report.spikes) wanted.push_back(spike.threads.front());
  const bool is_json = style.kind == Style::Kind::json;
  const std::size_t width = style.width > chart_margin && !is_json ? style.width : usual_width;
  report.activity = measure_activity(profile, report.threads, wanted, most, width - chart_margin);
  return is_json ? timeline_json(report) : timeline_text(report, style);
}

}  // namespace sampler::output
