#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "output/reports/table.h"

namespace sampler::output {

// In the order in which one outweighs another.
enum class Verdict : std::uint8_t { pass, cannot_judge, fail };

constexpr std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 3> names = {"pass", "cannot judge", "fail"};
  return names[static_cast<std::size_t>(verdict)];
}

inline std::string verdict_line(Verdict verdict, const std::string& reason, const Style& style) {
  const std::string stress = style.kind == Style::Kind::markdown ? "**" : "";
  return stress + std::string(name_of(verdict)) + stress + ": " + reason;
}

// A comment is read from its top, and a terminal from its end.
inline std::string with_verdict(const std::string& body, const std::string& line, const Style& style) {
  return style.kind == Style::Kind::markdown ? line + "\n\n" + body : body + "\n" + line + "\n";
}

// Below this the normal approximation does not hold, and no gate says pass or fail.
constexpr double fewest_samples = 50;

}  // namespace sampler::output
