#include "output/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace sampler::output {
namespace {

struct Character {
  std::uint32_t code = 0;
  std::size_t size = 0;  // 0 if the bytes are not UTF-8
};

Character decode(std::string_view text) {
  const auto first = static_cast<std::uint8_t>(text[0]);
  if (first < 0x80) return {first, 1};
  const std::size_t size = first >= 0xf8 ? 0 : first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : first >= 0xc0 ? 2 : 0;
  if (size == 0 || size > text.size()) return {};
  std::uint32_t code = first & 0x7fU >> size;
  for (const char byte : text.substr(1, size - 1)) {
    if ((byte & 0xc0) != 0x80) return {};
    code = code << 6 | (byte & 0x3fU);
  }
  constexpr std::array<std::uint32_t, 5> least_of_size = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < least_of_size[size] || code > 0x10ffff || is_surrogate ? Character() : Character{code, size};
}

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }
bool is_control(std::uint32_t code) { return code < 0x20 || (code >= 0x7f && code < 0xa0); }
bool breaks_or_reverses_line(std::uint32_t code) {
  return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; })) return std::string(text);
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const Character character = decode(text);
    if (character.size == 0) {
      result += "\uFFFD";
    } else if (is_control(character.code)) {
      result += fmt::format("\\x{:02x}", character.code);
    } else if (breaks_or_reverses_line(character.code)) {
      result += fmt::format("\\u{:04x}", character.code);
    } else {
      result += text.substr(0, character.size);
    }
    text.remove_prefix(character.size == 0 ? 1 : character.size);
  }
  return result;
}

std::size_t character_count(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

std::string shortened(std::string_view text, std::size_t most) {
  constexpr std::string_view dots = "...";
  // A character has four bytes at most, so the rest of a long text needs no look.
  if (text.size() / 4 <= most && character_count(text) <= most) return std::string(text);
  std::size_t end = 0;
  for (std::size_t kept = 0; kept + dots.size() < most; kept += starts_character(text[end]) ? 1 : 0) ++end;
  return std::string(text.substr(0, end)).append(dots.substr(0, most));
}

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') json += '\\';
    json += letter == '<' ? "\\u003c" : std::string_view(&letter, 1);
  }
  return json + '"';
}

std::string xml_text(std::string_view text) {
  std::string xml;
  for (Character character; !text.empty(); text.remove_prefix(std::max<std::size_t>(character.size, 1))) {
    character = decode(text);
    if (character.size == 1 && std::string_view("<>&\"'").find(text.front()) != std::string_view::npos) {
      xml += fmt::format("&#{};", character.code);
    } else {
      const bool is_barred = character.code == 0xfffe || character.code == 0xffff;
      xml += is_barred ? "\uFFFD" : text.substr(0, character.size);
    }
  }
  return xml;
}

}  // namespace sampler::output
