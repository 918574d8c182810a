#include "output/reports/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "output/base/text.h"
#include "output/profile/short_names.h"

namespace sampler::output {
namespace {

std::string indent(std::size_t depth, std::string_view step) {
  // Recursion can be thousands deep.
  constexpr std::size_t most_levels = 40;
  std::string text;
  for (std::size_t level = 0; level < std::min(depth, most_levels); ++level) text += step;
  return depth > most_levels ? text + fmt::format("({}) ", depth) : text;
}

// Enough backticks that none in the text can end the code.
std::string fence_for(std::string_view text, std::size_t least) {
  std::size_t run = 0;
  for (const char letter : text) {
    run = letter == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  std::string fence(least, '`');
  return fence;
}

// A bar ends a cell even inside code. Renderers disagree about an escaped one that follows a backslash.
std::string as_cell(std::string_view text) {
  std::string cell;
  for (const char letter : text)
    cell += letter != '|' ? std::string(1, letter) : cell.ends_with('\\') ? "\\x7c" : "\\|";
  return cell;
}

}  // namespace

std::string styled_name(std::string_view name, const Style& style) {
  if (style.kind != Style::Kind::markdown) return std::string(name);
  // A comment on a pull request holds 65,536 characters.
  const std::string cut = style.full_names ? std::string(name) : shortened(name, 200);
  const std::string fence = fence_for(cut, 1);
  const char* gap = fence.size() > 1 || cut.empty() ? " " : "";
  return fmt::format("{0}{1}{2}{1}{0}", fence, gap, cut);
}

std::vector<std::string> styled_functions(const std::vector<std::string>& names, const Style& style) {
  std::vector<NameToFit> wanted;
  wanted.reserve(names.size());
  const bool is_whole = style.full_names || style.kind == Style::Kind::json;
  for (const std::string& name : names) wanted.push_back({name, is_whole ? SIZE_MAX : usual_name_width});
  std::vector<std::string> texts = fit_names(wanted);
  for (std::string& text : texts) text = styled_name(text, style);
  return texts;
}

std::string styled_block(const std::string& lines, const Style& style) {
  return style.kind == Style::Kind::markdown ? fmt::format("{0}\n{1}{0}\n", fence_for(lines, 3), lines) : lines;
}

void Table::add(std::vector<std::string> figures, std::string_view name, std::size_t depth) {
  add_function(std::move(figures), has_functions_ ? name : "", depth, has_functions_ ? "" : name);
}

void Table::add_function(std::vector<std::string> figures, std::string_view name, std::size_t depth,
                         std::string_view rest) {
  entries_.push_back({std::move(figures), std::string(name), std::string(rest), depth});
}

std::vector<std::string> Table::fitted_functions(const Style& style, std::size_t room) const {
  std::vector<NameToFit> wanted;
  wanted.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    const std::size_t left = room > 0 ? room - std::min(room, indent(entry.depth, "  ").size()) : SIZE_MAX;
    wanted.push_back({entry.function, style.full_names ? SIZE_MAX : std::min(left, usual_name_width)});
  }
  return fit_names(wanted);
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
  const auto figures_of = [&](const std::vector<std::string>& figures) {
    std::string line;
    for (std::size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::string& figure = figures[column];
      // A margin stands close to its figure.
      const std::size_t gap = titles_[column].empty() ? 1 : 2;
      line += is_markdown ? "| " + figure + " "
                          : std::string(widths[column] + gap - character_count(figure), ' ') + figure;
    }
    return line + (is_markdown ? "| " : "  ");
  };
  const std::size_t width = is_markdown || style.full_names ? 0 : style.width;
  std::string text;
  const auto add_line = [&](std::string line, const std::string& rest) {
    const std::size_t used = character_count(line);
    line += width > 0 ? shortened(rest, width - std::min(width, used)) : rest;
    text.append(line).append(is_markdown ? " |\n" : "\n");
  };
  add_line("", figures_of(titles_) + titles_.back());
  if (is_markdown) add_line(figures_of(std::vector<std::string>(widths.size(), "--:")), ":--");
  const std::size_t room = width > 0 ? width - std::min(width - 1, character_count(figures_of(titles_))) : 0;
  const std::vector<std::string> functions = fitted_functions(style, room);
  for (std::size_t row = 0; row < entries_.size(); ++row) {
    const Entry& entry = entries_[row];
    const std::string start = figures_of(entry.figures) + indent(entry.depth, is_markdown ? "\u00b7 " : "  ");
    if (is_markdown) {
      add_line(start, as_cell(styled_name(functions[row] + entry.rest, style)));
    } else if (entry.function.empty()) {
      add_line("", start + entry.rest);
    } else {
      add_line(start + functions[row], entry.rest);
    }
  }
  return text;
}

std::string margin_text(double margin) { return margin >= 0.001 ? fmt::format("\u00b1{:.1f}", 100 * margin) : ""; }

}  // namespace sampler::output
