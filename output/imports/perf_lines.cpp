#include "output/imports/perf_lines.h"

#include <re2/re2.h>

#include <array>
#include <charconv>

#include "output/io/text_file.h"

namespace sampler::output::perf {
namespace {

using Piece = re2::StringPiece;

std::string_view view_of(const Piece& piece) { return {piece.data(), piece.size()}; }

// Names are bytes, and need not be UTF-8.
template <typename... Groups>
bool fits(std::string_view text, const RE2& pattern, Groups*... groups) {
  return RE2::FullMatch(Piece(text.data(), text.size()), pattern, groups...);
}

// "cpu_core/cycles/P" and "cycles:uppp" are both "cycles".
std::string_view plain_event(std::string_view event) {
  static const RE2 of_core(R"(cpu(?:_core|_atom)?/([^/,:]+)[^/]*/.*)", RE2::Latin1);
  static const RE2 modified(R"((.+?)(?:/.*=.*/[a-zA-Z]*)?(?::[ukhpPGHSDIWeb]+)?)", RE2::Latin1);
  Piece name;
  return fits(event, of_core, &name) || fits(event, modified, &name) ? view_of(name) : event;
}

// Takes "(module)" off the end. Both it and the symbol may have brackets of their own.
std::string_view take_module(std::string_view& text) {
  if (!text.ends_with(')')) return {};
  std::size_t depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    depth += text[at] == ')' ? 1 : 0;
    if (text[at] != '(' || --depth > 0) continue;
    if (at > 0 && text[at - 1] != ' ' && text[at - 1] != '\t') break;
    const std::string_view module = text.substr(at + 1, text.size() - at - 2);
    text = trimmed(text.substr(0, at));
    return module.substr(0, module.find(" (deleted)"));
  }
  return {};
}

std::optional<Header> parse_marked_header(std::string_view line) {
  static const RE2 timed(R"((?:(.*?)\s+)??(\d+\.\d+):(?:\s+(.*))?)", RE2::Latin1);
  static const RE2 who(R"((.*?)\s*(?:(?:^|\s)(?:(-?\d+)/)?(-?\d+))?\s*(?:\[\d+\](?:\s+[A-Za-z]+)?)?)", RE2::Latin1);
  static const RE2 what(R"((?:(\d+)(?:\s+|$))?(?:(\S+):(?:\s+|$))?(.*))", RE2::Latin1);
  static const RE2 untimed(R"((.*?\s(?:-?\d+/)?-?\d+(?:\s+\[\d+\])?)\s+((?:\d+\s+)?[a-zA-Z]\S*:(?:\s.*)?))",
                           RE2::Latin1);
  std::array<Piece, 9> parts;
  auto& [before, after, command, process, thread, time, period, event, rest] = parts;
  if (!fits(line, timed, &before, &time, &after) && !fits(line, untimed, &before, &after)) return std::nullopt;
  fits(view_of(before), who, &command, &process, &thread);
  fits(view_of(after), what, &period, &event, &rest);
  // An address may have only digits.
  if (event.empty() && !rest.empty() && !parse_frame(view_of(rest))) {
    period = {};
    rest = after;
  }
  return Header{view_of(command), view_of(process), view_of(thread),
                view_of(time),    view_of(period),  plain_event(view_of(event)),
                view_of(rest)};
}

}  // namespace

std::optional<Frame> parse_frame(std::string_view line) {
  const bool has_tab = line.starts_with('\t');
  line = trimmed(line);
  Frame frame;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), frame.address, 16);
  const std::string_view rest = line.substr(static_cast<std::size_t>(end - line.data()));
  frame.symbol = trimmed(rest);
  if (error != std::errc() || (!rest.empty() && frame.symbol.size() == rest.size())) return std::nullopt;
  const bool starts_with_id = !frame.symbol.empty() && frame.symbol.front() >= '0' && frame.symbol.front() <= '9';
  if (!has_tab && (starts_with_id || parse_marked_header(line))) return std::nullopt;
  frame.module = take_module(frame.symbol);
  frame.is_inlined = frame.module == "inlined";
  if (frame.is_inlined || frame.module == "[unknown]" || frame.module == "unknown") frame.module = {};
  const std::size_t offset = frame.symbol.rfind("+0x");
  if (offset != std::string_view::npos &&
      frame.symbol.find_first_not_of("0123456789abcdef", offset + 3) == std::string_view::npos)
    frame.symbol = frame.symbol.substr(0, offset);
  if (frame.symbol == "[unknown]") frame.symbol = {};
  return frame;
}

std::optional<SourceLine> parse_source_line(std::string_view line) {
  // Where perf finds no line, it prints the module and the address.
  static const RE2 source(R"((?:(.*):(\d{1,9}|\?)|\S*\[[0-9a-f]+\])(?: \(discriminator \d+\))?( \(inlined\))?)",
                          RE2::Latin1);
  Piece file;
  Piece number;
  Piece inlined;
  line = trimmed(line);
  if (line.find(": ") != std::string_view::npos || !fits(line, source, &file, &number, &inlined))
    return std::nullopt;
  SourceLine found = {view_of(file), 0, !inlined.empty()};
  std::from_chars(number.data(), number.data() + number.size(), found.number);
  return found;
}

std::optional<Header> parse_header(std::string_view line) {
  static const RE2 bare(R"((\S.*?)\s+(?:(-?\d+)/)?(-?\d+)(?:\s+\[\d+\])?)", RE2::Latin1);
  line = trimmed(line);
  if (std::optional<Header> marked = parse_marked_header(line)) return marked;
  Piece command;
  Piece process;
  Piece thread;
  if (!fits(line, bare, &command, &process, &thread)) return std::nullopt;
  return Header{view_of(command), view_of(process), view_of(thread)};
}

}  // namespace sampler::output::perf
