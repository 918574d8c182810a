#pragma once

#include <optional>
#include <string>

#include "output/profile/profile.h"

namespace sampler::output {

// A moment as a user gives it.
struct TimeBound {
  enum class Kind : std::uint8_t {
    after_start,
    after_from,  // or after the start, if there is no other bound before it
    before_end,
    local_time_of_day,
    utc_time_of_day,
    since_1970,
  };

  Kind kind = Kind::after_start;
  Nanoseconds time = 0;
  std::string text;  // with its flag, for messages
};

struct TimeRange {
  std::optional<TimeBound> from;
  std::optional<TimeBound> to;

  bool is_given() const { return from || to; }
};

// Throws Error, which says that `flag` needs them, if the profile has no times.
const Timeline& require_timeline(const Profile& profile, std::string_view flag);

// A bound that is missing, or is not inside the recording, lies before or after all time. Throws Error.
Span span_of(const Profile& profile, const TimeRange& range);

// The same span, in terms that hold for any part of the profile too. Throws Error.
TimeRange as_dates(const Profile& profile, const TimeRange& range);

// Keeps the parts of the slices that lie in these spans, which are in order, and makes the totals agree. Stacks
// that have none are left with no samples and no weight.
void keep_spans(Profile& profile, const std::vector<Span>& spans);

// "2026-03-01 14:03:20.250", in the local time zone.
std::string format_date(const Profile& profile, Nanoseconds time);

// "from 2026-03-01 14:03:20.250, for 10 s"
std::string describe_extent(const Profile& profile);

}  // namespace sampler::output
