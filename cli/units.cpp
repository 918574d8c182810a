#include "cli/units.h"

#include <fmt/core.h>

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "cli/usage_error.h"
#include "output/base/error.h"

namespace sampler::cli {
namespace {

using attach::Duration;

struct Quantity {
  double number = 0;
  std::string unit;
};

// Removes a number and the unit after it from the front of `text`.
std::optional<Quantity> take_quantity(std::string_view& text) {
  constexpr std::string_view digits = "0123456789.";
  const std::string_view number = text.substr(0, text.find_first_not_of(digits));
  Quantity quantity;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), quantity.number);
  if (error != std::errc() || end != number.data() + number.size()) return std::nullopt;
  text.remove_prefix(number.size());
  for (; !text.empty() && digits.find(text.front()) == std::string_view::npos; text.remove_prefix(1)) {
    if (text.front() != ' ')
      quantity.unit += static_cast<char>(std::tolower(static_cast<unsigned char>(text.front())));
  }
  return quantity;
}

std::optional<double> in_seconds(const Quantity& quantity) {
  constexpr std::array<std::pair<std::string_view, double>, 11> units = {{{"ns", 1e-9},
                                                                          {"us", 1e-6},
                                                                          {"\u00b5s", 1e-6},
                                                                          {"\u03bcs", 1e-6},
                                                                          {"ms", 1e-3},
                                                                          {"s", 1},
                                                                          {"sec", 1},
                                                                          {"m", 60},
                                                                          {"min", 60},
                                                                          {"h", 3600},
                                                                          {"d", 86400}}};
  for (const auto& [name, size] : units) {
    if (quantity.unit == name) return quantity.number * size;
  }
  return std::nullopt;
}

Duration to_duration(double time_in_seconds) { return Duration(std::llround(time_in_seconds * 1e9)); }

}  // namespace

Duration parse_rate(std::string_view text) {
  std::string_view rest = text;
  const auto quantity = take_quantity(rest);
  std::optional<double> period;
  if (quantity && rest.empty()) {
    if (quantity->unit.empty()) {
      throw UsageError(fmt::format("--rate {} has no unit", text),
                       fmt::format("write {0}Hz for a frequency, or {0}ms for a period", text));
    }
    const double per_second = quantity->unit == "hz" ? 1 : quantity->unit == "khz" ? 1000 : 0;
    period = per_second > 0 ? 1 / std::max(quantity->number * per_second, 1e-9) : in_seconds(*quantity);
  }
  if (!period) {
    throw UsageError(fmt::format("--rate '{}' is not a period or a frequency", text),
                     "write it like 250us, 1ms, 0.1s, 99Hz or 2kHz");
  }
  if (*period > 60 || to_duration(*period) < std::chrono::microseconds(50)) {
    throw UsageError(fmt::format("--rate {} is out of range", text), "choose a period from 50us (20kHz) to 60s");
  }
  return to_duration(*period);
}

Duration parse_duration(std::string_view flag, std::string_view text, bool may_be_zero) {
  constexpr double longest = 366 * 86400.0;
  double total = 0;
  std::string_view rest = text;
  do {
    const bool is_first = rest.size() == text.size();
    const auto quantity = take_quantity(rest);
    const auto part = !quantity                            ? std::nullopt
                      : is_first && quantity->unit.empty() ? quantity->number
                                                           : in_seconds(*quantity);
    if (!part)
      throw UsageError(fmt::format("{} '{}' is not a length of time", flag, text),
                       "write it like 500ms, 30s, 5m or 1h");
    total += *part;
  } while (!rest.empty());
  if (total > longest || (to_duration(total) == Duration() && !may_be_zero)) {
    throw UsageError(fmt::format("{} {} is out of range", flag, text),
                     "choose a time above zero and up to a year, or leave the flag out");
  }
  return to_duration(total);
}

output::Pattern parse_pattern(std::string_view flag, const std::string& text, bool names_functions) try {
  return names_functions ? output::Pattern::of_function(text) : output::Pattern(text);
} catch (const output::Error& error) {
  throw UsageError(fmt::format("{} {}", flag, error.what()), error.remedy());
}

double parse_share(std::string_view flag, std::string_view text, double least_percent, double most_percent) {
  std::string_view rest = text;
  const auto quantity = take_quantity(rest);
  if (!quantity || !rest.empty() || quantity->unit != "%" || quantity->number < least_percent ||
      quantity->number > most_percent) {
    throw UsageError(
        fmt::format("{} '{}' is not a percentage from {}% to {}%", flag, text, least_percent, most_percent),
        "write it like 5% or 0.5%");
  }
  return quantity->number / 100;
}

std::uint64_t parse_size(std::string_view flag, std::string_view text) {
  std::string_view rest = text;
  const auto quantity = take_quantity(rest);
  if (quantity && rest.empty() && !quantity->unit.empty()) {
    const std::size_t power = std::string_view("bkmgt").find(quantity->unit.front());
    const std::string_view suffix = std::string_view(quantity->unit).substr(1);
    const bool is_unit =
        power != std::string_view::npos && (suffix.empty() || (power > 0 && (suffix == "b" || suffix == "ib")));
    const double bytes = is_unit ? quantity->number * std::pow(suffix == "ib" ? 1024 : 1000, power) : 0;
    if (bytes >= 1 && bytes < 1e18) return static_cast<std::uint64_t>(bytes);
  }
  throw UsageError(fmt::format("{} '{}' is not a size", flag, text), "write it like 500kB, 100MB or 1GiB");
}

double seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

}  // namespace sampler::cli
