#include "cli/time_bounds.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <chrono>
#include <cmath>
#include <ctime>

#include "cli/units.h"
#include "cli/usage_error.h"

namespace sampler::cli {
namespace {

using output::one_second;
using output::TimeBound;

// None unless it is a time of the clock.
std::optional<TimeBound> parse_clock_time(const std::string& text) {
  static const RE2 form(R"((?i)(?:((?:19[7-9]|20\d)\d)-(\d\d)-(\d\d)[T ])?([01]?\d|2[0-3]):([0-5]\d))"
                        R"((?::([0-5]\d)(?:[.,](\d{1,9}))?)? ?(Z|UTC|([-+])([01]\d):?([0-5]\d))?)");
  std::array<std::string, 11> parts;
  auto& [year, month, day, hour, minute, second, fraction, zone, sign, zone_hour, zone_minute] = parts;
  if (!RE2::FullMatch(text, form, &year, &month, &day, &hour, &minute, &second, &fraction, &zone, &sign, &zone_hour,
                      &zone_minute))
    return std::nullopt;
  const auto number = [](const std::string& digits) { return digits.empty() ? 0 : std::stoi(digits); };
  fraction.resize(9, '0');
  const std::int64_t ahead = std::int64_t{sign == "-" ? -60 : 60} * (number(zone_hour) * 60 + number(zone_minute));
  std::int64_t seconds = (number(hour) * 60 + number(minute)) * 60 + number(second) - ahead;
  if (year.empty()) {
    return TimeBound{zone.empty() ? TimeBound::Kind::local_time_of_day : TimeBound::Kind::utc_time_of_day,
                     (seconds + 86'400) % 86'400 * one_second + number(fraction)};
  }
  const std::chrono::year_month_day date = std::chrono::year(number(year)) / number(month) / number(day);
  if (!date.ok()) return std::nullopt;
  seconds += std::chrono::sys_seconds(std::chrono::sys_days(date)).time_since_epoch().count();
  if (zone.empty()) {
    std::tm local = {number(second), number(minute),    number(hour),
                     number(day),    number(month) - 1, number(year) - 1900};
    local.tm_isdst = -1;
    seconds = std::mktime(&local);
  }
  return TimeBound{TimeBound::Kind::since_1970, seconds * one_second + number(fraction)};
}

}  // namespace

TimeBound parse_time_bound(const std::string& flag, const std::string& text) try {
  std::optional<TimeBound> bound = parse_clock_time(text);
  if (!bound) {
    const bool is_from_end = text.starts_with('-');
    bound = {is_from_end             ? TimeBound::Kind::before_end
             : text.starts_with('+') ? TimeBound::Kind::after_from
                                     : TimeBound::Kind::after_start,
             parse_duration(flag, text.substr(is_from_end || text.starts_with('+') ? 1 : 0), true).count()};
  }
  bound->text = flag + " " + text;
  return *bound;
} catch (const UsageError&) {
  throw UsageError(fmt::format("{} '{}' is not a time", flag, text),
                   "write it like 2.5s (from the start), -10s (from the end), 14:03:20 or 2026-03-01T14:03:20");
}

void check_order(const output::TimeRange& range) {
  if (!range.from || !range.to || range.from->kind != range.to->kind) return;
  const TimeBound::Kind kind = range.from->kind;
  if (kind == TimeBound::Kind::after_from) return;
  // A recording may go past midnight.
  if (kind == TimeBound::Kind::local_time_of_day || kind == TimeBound::Kind::utc_time_of_day) return;
  if (kind == TimeBound::Kind::before_end ? range.from->time >= range.to->time : range.from->time <= range.to->time)
    return;
  throw UsageError(fmt::format("{} is later than {}", range.from->text, range.to->text),
                   "give the earlier time first");
}

}  // namespace sampler::cli
