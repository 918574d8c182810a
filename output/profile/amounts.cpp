#include "output/profile/amounts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

namespace sampler::output {
namespace {

std::string format_bytes(double bytes) {
  constexpr std::array units = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return fmt::format("{:.3g} {}", bytes, units[unit]);
}

}  // namespace

std::string format_time(double time_in_seconds) {
  if (time_in_seconds >= 999.5) return fmt::format("{:.0f} s", time_in_seconds);
  if (time_in_seconds >= 0.9995 || time_in_seconds == 0) return fmt::format("{:.3g} s", time_in_seconds);
  return time_in_seconds >= 0.9995e-3 ? fmt::format("{:.3g} ms", time_in_seconds * 1e3)
                                      : fmt::format("{:.3g} us", time_in_seconds * 1e6);
}

std::string format_count(std::uint64_t count, std::string_view noun) {
  std::string text = std::to_string(count);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  if (noun.empty()) return text;
  return fmt::format("{} {}{}", text, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string format_share(double share) {
  return fmt::format("{:.1f}%", share < 1 - 1e-9 ? std::min(100 * share, 99.9) : 100 * share);
}

std::string format_limit(double share) { return fmt::format("{:g}%", 100 * share); }

std::string format_weight(const Measure& measure, double weight) {
  const std::string sign = weight < 0 ? "-" : "";
  const double size = std::abs(measure.unit == unit::millionths ? weight / 1e6 : weight);
  if (measure.is_time()) return sign + format_time(size / 1e9);
  if (measure.unit == unit::bytes) return sign + format_bytes(size);
  return sign + (size < 100 ? fmt::format("{:.3g}", size) : format_count(std::llround(size), ""));
}

// The name comes from a file, and stands in Markdown outside of code.
std::string_view title_of(const Measure& measure) {
  const std::string_view name = measure.name;
  const auto is_plain = [&](std::size_t at) {
    return at < name.size() && std::isalnum(static_cast<unsigned char>(name[at])) != 0;
  };
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool joins =
        at > 0 && is_plain(at + 1) && std::string_view("-_:./ ").find(name[at]) != std::string_view::npos;
    if (!is_plain(at) && !joins) return "values";
  }
  return name.find("www.") == std::string_view::npos ? name : "values";
}

std::string describe_size(const Profile& profile) {
  const Measure& measure = profile.measure;
  std::string samples = format_count(total_samples(profile), "sample");
  if (measure.is_samples()) return samples;
  const std::string weight = format_weight(measure, static_cast<double>(total_weight(profile)));
  if (measure.is_events()) {
    if (measure.name == event::alloc) return fmt::format("{}, {} allocated", samples, weight);
    if (measure.name == event::exceptions) return format_count(total_samples(profile), "exception");
    return fmt::format("{} for a lock, {} in all", format_count(total_samples(profile), "wait"), weight);
  }
  if (measure.unit == unit::events) return fmt::format("{}, {} {}", samples, weight, title_of(measure));
  if (!measure.is_time()) return fmt::format("{} of {}", weight, title_of(measure));
  return fmt::format("{}, {} of {} time", samples, weight, measure.name == "cpu" ? "CPU" : title_of(measure));
}

}  // namespace sampler::output
