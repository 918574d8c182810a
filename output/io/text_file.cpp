#include "output/io/text_file.h"

#include <fmt/core.h>
#include <utf8/checked.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "output/base/error.h"
#include "output/base/text.h"

namespace sampler::output {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view byte_order_mark = "\uFEFF";

struct Encoding {
  std::size_t width = 1;
  bool big_endian = false;
};

Encoding encoding_of(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return {4, false};
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return {4, true};
  if (bytes.starts_with("\xff\xfe")) return {2, false};
  if (bytes.starts_with("\xfe\xff")) return {2, true};
  // With no mark, UTF-16 shows by the zero in each of its first characters.
  for (const std::size_t zero : {0, 1}) {
    bool fits = bytes.size() >= 6;
    for (std::size_t at = 0; fits && at < 6; ++at) fits = (bytes[at] == '\0') == (at % 2 == zero);
    if (fits) return {2, zero == 0};
  }
  return {};
}

std::string to_utf8(std::string_view bytes, Encoding encoding) {
  const auto refuse = [&](std::string_view text, std::string_view fault) {
    throw Error(
        fmt::format("line {}: the UTF-{} text {}", std::ranges::count(text, '\n') + 1, 8 * encoding.width, fault),
        "copy the file again, or save it as UTF-8");
  };
  std::u32string units(bytes.size() / encoding.width, 0);
  for (std::size_t at = 0; at < units.size() * encoding.width; ++at) {
    const std::size_t place = encoding.big_endian ? encoding.width - 1 - at % encoding.width : at % encoding.width;
    units[at / encoding.width] |= char32_t{static_cast<unsigned char>(bytes[at])} << 8 * place;
  }
  std::string text;
  try {
    encoding.width == 2 ? utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text))
                        : utf8::utf32to8(units.begin(), units.end(), std::back_inserter(text));
  } catch (const utf8::exception&) {
    refuse(text, "is damaged");
  }
  if (bytes.size() % encoding.width != 0) refuse(text, "is cut short");
  return text;
}

// The last is the mark with which DOS ends a file.
constexpr std::array blanks = {" "sv, "\t"sv, "\r"sv, "\u00a0"sv, "\x1a"sv};

std::string_view without_blank_end(std::string_view text) {
  for (;;) {
    const auto* blank = std::ranges::find_if(blanks, [&](std::string_view one) { return text.ends_with(one); });
    if (blank == blanks.end()) return text;
    text.remove_suffix(blank->size());
  }
}

}  // namespace

bool is_wide_text(std::string_view bytes) { return encoding_of(bytes).width > 1; }

std::string wide_to_utf8(std::string_view bytes) { return to_utf8(bytes, encoding_of(bytes)); }

TextLines::TextLines(std::string_view bytes) : rest_(bytes) {
  if (is_wide_text(bytes)) rest_ = decoded_ = wide_to_utf8(bytes);
  has_line_feeds_ = rest_.substr(0, rest_.size() - 1).find('\n') != std::string_view::npos;
  if (rest_.ends_with('\n')) rest_.remove_suffix(1);
}

std::optional<std::string_view> TextLines::next() {
  while (!rest_.empty()) {
    // Where lines end in a line feed, a lone carriage return is part of a name.
    std::string_view line = rest_.substr(0, rest_.find(has_line_feeds_ ? '\n' : '\r'));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    ++number_;
    // Files that were joined have one each.
    if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    line = without_blank_end(line);
    if (!line.empty()) return line;
  }
  return std::nullopt;
}

void TextLines::refuse(std::string_view cause, const std::string& remedy) const {
  throw Error(fmt::format("line {}: {}", number_, cause), remedy);
}

std::string_view trimmed(std::string_view text) {
  for (text = without_blank_end(text);;) {
    const auto* blank = std::ranges::find_if(blanks, [&](std::string_view one) { return text.starts_with(one); });
    if (blank == blanks.end()) return text;
    text.remove_prefix(blank->size());
  }
}

std::string quoted(std::string_view text) {
  constexpr std::size_t longest = 60;
  return "'" + shortened(printable(text.substr(0, 4 * longest)), longest) + "'";
}

std::optional<double> parse_decimal(std::string_view text) {
  std::string digits(text);
  if (const std::size_t comma = digits.find(','); comma != std::string::npos) {
    if (digits.size() - comma == 4 && !digits.starts_with("0,")) return std::nullopt;
    digits[comma] = '.';
  }
  double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

}  // namespace sampler::output
