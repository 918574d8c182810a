#include "output/reports/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "output/base/text.h"

namespace sampler::output {
namespace {

std::string indent(std::size_t depth, std::string_view step) {
  // Recursion can be thousands deep.
  constexpr std::size_t most_levels = 40;
  std::string text;
  for (std::size_t level = 0; level < std::min(depth, most_levels); ++level) text += step;
  return depth > most_levels ? text + fmt::format("({}) ", depth) : text;
}

}  // namespace

std::string styled_name(std::string_view name, const Style& style) {
  if (style.kind != Style::Kind::markdown) return std::string(name);
  // A comment on a pull request holds 65,536 characters, and one template can take thousands.
  const std::string cut = shortened(name, 200);
  if (cut.find_first_of("`|<\\") == std::string::npos) return "`" + cut + "`";
  std::string code = "<code>";
  for (const char letter : cut) {
    const bool is_syntax = std::ispunct(static_cast<unsigned char>(letter)) != 0;
    code += is_syntax ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return code + "</code>";
}

void Table::add(std::vector<std::string> figures, std::string_view name, std::size_t depth) {
  entries_.push_back({std::move(figures), std::string(name), depth});
}

std::string Table::write(const Style& style) const {
  if (entries_.empty()) return {};
  std::vector<std::size_t> widths(titles_.size() - 1);
  for (std::size_t column = 0; column < widths.size(); ++column) {
    for (const Entry& entry : entries_)
      widths[column] = std::max(widths[column], character_count(entry.figures[column]));
    if (widths[column] > 0) widths[column] = std::max(widths[column], character_count(titles_[column]));
  }
  const bool is_markdown = style.kind == Style::Kind::markdown;
  const auto line_of = [&](const std::vector<std::string>& figures, const std::string& last) {
    std::string line;
    for (std::size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::string& figure = figures[column];
      // A margin stands close to its figure.
      const std::size_t gap = titles_[column].empty() ? 1 : 2;
      line += is_markdown ? "| " + figure + " "
                          : std::string(widths[column] + gap - character_count(figure), ' ') + figure;
    }
    if (is_markdown) return line + "| " + last + " |\n";
    line += "  " + last;
    return (style.width > 0 ? shortened(line, style.width) : line) + "\n";
  };
  std::string text = line_of(titles_, titles_.back());
  if (is_markdown) text += line_of(std::vector<std::string>(widths.size(), "--:"), ":--");
  for (const Entry& entry : entries_)
    text += line_of(entry.figures,
                    indent(entry.depth, is_markdown ? "\u00b7 " : "  ") + styled_name(entry.name, style));
  return text;
}

std::string margin_text(double margin) { return margin >= 0.001 ? fmt::format("\u00b1{:.1f}", 100 * margin) : ""; }

}  // namespace sampler::output
