#include "output/timeline/activity_chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "output/base/text.h"
#include "output/profile/amounts.h"

namespace sampler::output {
namespace {

constexpr std::size_t title_width = 22;
constexpr std::string_view stalled_mark = "\u2591";

std::string chart_line(std::string_view title, std::string_view figure, const std::string& columns) {
  const std::string cut = shortened(title, title_width);
  std::string line =
      fmt::format("{}{} {:>5}  {}", cut, std::string(title_width - character_count(cut), ' '), figure, columns);
  line.erase(line.find_last_not_of(' ') + 1);
  return line + "\n";
}

std::string_view bar_of(double level) {
  constexpr std::array bars = {"\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587", "\u2588"};
  return level < 0.005 ? " " : bars.at(static_cast<std::size_t>(std::clamp(std::round(level * 8), 1.0, 8.0)) - 1);
}

std::string bars_of(const Activity& activity, const Activity::Lane& lane, double full) {
  std::string text;
  for (std::size_t index = 0; index < lane.cores.size(); ++index) {
    if (!activity.is_recorded[index]) {
      text += '?';
    } else if (&lane != &activity.all && lane.stalled[index] > 0.5) {
      text += stalled_mark;
    } else {
      text += bar_of(lane.cores[index] / full);
    }
  }
  return text;
}

std::string mean_of(const Activity& activity, const std::vector<double>& values) {
  const auto columns = std::count(activity.is_recorded.begin(), activity.is_recorded.end(), true);
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  return fmt::format("{:.0f}%", 100 * sum / std::max(static_cast<double>(columns), 1.0));
}

// Empty unless it waited for a core for a good part of some column.
std::string queued_line(const Activity& activity, const Activity::Lane& lane, double full) {
  if (std::ranges::max(lane.queued) < 0.25 * full) return {};
  std::string bars;
  for (std::size_t index = 0; index < lane.queued.size(); ++index)
    bars += activity.is_recorded[index] ? bar_of(lane.queued[index] / full) : "?";
  return chart_line("  queued", mean_of(activity, lane.queued), bars);
}

// The strongest are drawn last, over the others.
std::string spike_marks(const Activity& activity, const std::vector<Spike>& spikes) {
  std::string marks(activity.is_recorded.size(), ' ');
  for (std::size_t number = spikes.size(); number > 0; --number) {
    const Spike& spike = spikes[number - 1];
    const std::size_t first = activity.column_at(spike.start);
    const std::size_t count = std::max(activity.column_at(spike.end - activity.column / 2), first) - first + 1;
    marks.replace(first, count, count, number < 10 ? static_cast<char>('0' + number) : '^');
  }
  return marks;
}

// In the form that --from takes.
std::string axis_label(Nanoseconds time) {
  const Nanoseconds seconds = time / one_second;
  if (seconds < 120 || time % one_second != 0)
    return fmt::format("{:.10g}s", std::round(in_seconds(time) * 1e3) / 1e3);
  const auto part = [](Nanoseconds count, char unit) { return count > 0 ? std::to_string(count) + unit : ""; };
  return part(seconds / 3600, 'h') + part(seconds / 60 % 60, 'm') + part(seconds % 60, 's');
}

std::string time_axis(const Activity& activity) {
  std::string axis;
  for (std::size_t index = 0; index < activity.is_recorded.size(); index += 10) {
    const std::string label = "|" + axis_label(activity.span_of(index).start);
    if (axis.size() > index || (index > 0 && index + label.size() > activity.is_recorded.size())) continue;
    axis.resize(index, ' ');
    axis += label;
  }
  return axis;
}

}  // namespace

std::string draw_activity(const Activity& activity, const Threads& threads, const std::vector<Spike>& spikes) {
  bool shows_queue = false;
  const auto line_of = [&](std::string_view title, const Activity::Lane& lane, double full) {
    const std::string queued = queued_line(activity, lane, full);
    shows_queue |= !queued.empty();
    return chart_line(title, mean_of(activity, lane.cores), bars_of(activity, lane, full)) + queued;
  };
  std::string legend =
      fmt::format("A column is {}. A full bar is one core", format_time(in_seconds(activity.column)));
  std::string text = chart_line("thread", "busy", "");
  if (threads.all().size() > 1) {
    const double cores = std::max(std::ceil(std::ranges::max(activity.all.cores) - 0.2), 1.0);
    text += line_of("all threads", activity.all, cores);
    if (cores > 1) legend += fmt::format(", or {} for all threads", cores);
  }
  for (const Activity::Lane& lane : activity.lanes) text += line_of(threads.all()[lane.thread].title, lane, 1);
  if (activity.threads_left_out > 0)
    text += fmt::format("and {} with less to show\n", format_count(activity.threads_left_out, "thread"));
  legend += ".\n";
  if (text.find(stalled_mark) != std::string::npos)
    legend += fmt::format("{} is a wait for a lock, a disk or a peer.\n", stalled_mark);
  if (shows_queue) legend += "A line \"queued\" shows when the one above it waited for a core.\n";
  if (std::count(activity.is_recorded.begin(), activity.is_recorded.end(), false) > 0)
    legend += "? was not recorded.\n";
  if (!spikes.empty()) text += chart_line("spikes", "", spike_marks(activity, spikes));
  return text + chart_line("", "", time_axis(activity)) + "\n" + legend;
}

std::string draw_events(const Activity& activity, const Threads& threads, const Measure& measure) {
  const double peak = std::max(std::ranges::max(activity.all.cores), 1e-30);
  const auto line_of = [&](std::string_view title, const Activity::Lane& lane) {
    const double share =
        static_cast<double>(lane.running) / std::max(static_cast<double>(activity.all.running), 1.0);
    return chart_line(title, fmt::format("{:.0f}%", 100 * share), bars_of(activity, lane, peak));
  };
  std::string text = chart_line("thread", "share", "");
  if (threads.all().size() > 1) text += line_of("all threads", activity.all);
  for (const Activity::Lane& lane : activity.lanes) text += line_of(threads.all()[lane.thread].title, lane);
  if (activity.threads_left_out > 0)
    text += fmt::format("and {} with less to show\n", format_count(activity.threads_left_out, "thread"));
  return text + chart_line("", "", time_axis(activity)) +
         fmt::format("\nA column is {}. A full bar is {} a second.\n", format_time(in_seconds(activity.column)),
                     format_weight(measure, peak * one_second));
}

}  // namespace sampler::output
