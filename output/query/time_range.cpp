#include "output/query/time_range.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>

#include "output/base/error.h"
#include "output/profile/amounts.h"

namespace sampler::output {
namespace {

constexpr Nanoseconds one_day = 86'400 * one_second;

// On the day that lies `days` after that of `date`. All dates count from 1970.
Nanoseconds date_of(const TimeBound& time_of_day, Nanoseconds date, int days) {
  if (time_of_day.kind == TimeBound::Kind::utc_time_of_day)
    return (date / one_day + days) * one_day + time_of_day.time;
  std::tm parts = fmt::localtime(static_cast<std::time_t>(date / one_second));
  const auto seconds = static_cast<int>(time_of_day.time / one_second);
  parts.tm_mday += days;
  parts.tm_hour = seconds / 3600;
  parts.tm_min = seconds / 60 % 60;
  parts.tm_sec = seconds % 60;
  parts.tm_isdst = -1;
  return std::mktime(&parts) * one_second + time_of_day.time % one_second;
}

// On the day that puts it inside the recording, or else nearest to it.
Nanoseconds place_time_of_day(const Profile& profile, const Span& extent, const TimeBound& bound) {
  const Nanoseconds started = profile.started.count();
  const auto distance = [&](Nanoseconds time) {
    return std::abs(time - std::clamp(time, extent.start, extent.end));
  };
  std::vector<Nanoseconds> times;
  for (int days = -1; days <= 2; ++days) times.push_back(date_of(bound, started + extent.start, days) - started);
  if (std::ranges::count(times, 0, distance) <= 1) return std::ranges::min(times, {}, distance);
  throw Error(fmt::format("{} is ambiguous: the profile goes {}", bound.text, describe_extent(profile)),
              "give the date too, as in 2026-03-01T14:03:20");
}

// Not limited to the recording.
Nanoseconds place(const Profile& profile, const TimeBound& bound, std::optional<Nanoseconds> from = std::nullopt) {
  const Span extent = require_timeline(profile, bound.text).extent();
  switch (bound.kind) {
    case TimeBound::Kind::after_start: return extent.start + bound.time;
    case TimeBound::Kind::after_from: return from.value_or(extent.start) + bound.time;
    case TimeBound::Kind::before_end: return extent.end - bound.time;
    case TimeBound::Kind::since_1970: return bound.time - profile.started.count();
    default: return place_time_of_day(profile, extent, bound);
  }
}

}  // namespace

const Timeline& require_timeline(const Profile& profile, std::string_view flag) {
  if (profile.timeline) return *profile.timeline;
  throw Error(fmt::format("the profile has no times for its samples, which {} needs", flag),
              "record it again into a .pb.gz file, without --no-timeline; folded stacks, files that other tools "
              "made or changed, and "
              "format version 1 hold only totals, and so does anything that is merged with them");
}

Span span_of(const Profile& profile, const TimeRange& range) {
  const Nanoseconds from = range.from ? place(profile, *range.from) : INT64_MIN;
  const Nanoseconds to =
      range.to ? place(profile, *range.to, range.from ? std::optional(from) : std::nullopt) : INT64_MAX;
  if (range.from && range.to && from > to) {
    throw Error(fmt::format("{} is later than {}", range.from->text, range.to->text),
                fmt::format("give the earlier time first; the profile goes {}", describe_extent(profile)));
  }
  const Span extent = require_timeline(profile, "a span of time").extent();
  const auto widened = [&](Nanoseconds time) {
    return time <= extent.start ? INT64_MIN : time >= extent.end ? INT64_MAX : time;
  };
  return {widened(from), widened(to)};
}

TimeRange as_dates(const Profile& profile, const TimeRange& range) {
  TimeRange dates = range;
  std::optional<Nanoseconds> last;
  for (std::optional<TimeBound>* bound : {&dates.from, &dates.to}) {
    if (!*bound) continue;
    last = place(profile, **bound, last);
    *bound = {TimeBound::Kind::since_1970, profile.started.count() + *last, (*bound)->text};
  }
  return dates;
}

void keep_spans(Profile& profile, const std::vector<Span>& spans) {
  Timeline& timeline = profile.timeline.value();
  for (Stack& stack : profile.stacks) {
    stack.samples = 0;
    stack.weight = 0;
  }
  std::vector<Slice> slices;
  std::vector<Span> recorded;
  for (const Span& span : spans) {
    for (const Slice& slice : timeline.slices) {
      const Slice part = part_in(slice, span);
      if (part.weight == 0 && part.samples == 0) continue;
      slices.push_back(part);
      profile.stacks[part.stack].samples += part.samples;
      profile.stacks[part.stack].weight += part.weight;
    }
    for (const Span& each : timeline.recorded) {
      if (overlap(each, span) > 0)
        recorded.push_back({std::max(each.start, span.start), std::min(each.end, span.end)});
    }
  }
  if (recorded.empty()) {
    const Nanoseconds moment = std::clamp(spans.front().start, timeline.extent().start, timeline.extent().end);
    recorded.push_back({moment, moment});
  }
  timeline.slices = std::move(slices);
  timeline.recorded = std::move(recorded);
  timeline.sort();
  profile.duration = std::chrono::nanoseconds(timeline.recorded_in(timeline.extent()));
}

std::string format_date(const Profile& profile, Nanoseconds time) {
  const Nanoseconds date = profile.started.count() + time;
  return fmt::format("{:%Y-%m-%d %H:%M:%S}.{:03}", fmt::localtime(static_cast<std::time_t>(date / one_second)),
                     date % one_second / millisecond);
}

std::string describe_extent(const Profile& profile) {
  const Span extent = profile.timeline.value().extent();
  return fmt::format("from {}, for {}", format_date(profile, extent.start),
                     format_time(in_seconds(extent.length())));
}

}  // namespace sampler::output
