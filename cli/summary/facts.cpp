#include "cli/summary/facts.h"

#include <fmt/core.h>

#include "cli/log.h"
#include "cli/terminal.h"
#include "output/base/text.h"
#include "output/profile/amounts.h"

namespace sampler::cli {

std::string percent(double part, double whole) { return output::format_share(whole > 0 ? part / whole : 0); }

std::string percent(std::uint64_t part, std::uint64_t whole) {
  return percent(static_cast<double>(part), static_cast<double>(whole));
}

void print_fact(std::string_view title, const std::string& text) {
  log::info(fmt::format("{:<10}{}", title, text));
}

void print_row(const std::string& line) {
  const std::size_t width = terminal_width();
  log::info(width < 40 ? line : output::shortened(line, width));
}

}  // namespace sampler::cli
