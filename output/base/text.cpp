#include "output/base/text.h"

#include <fmt/core.h>
#include <utf8/unchecked.h>

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>

namespace sampler::output {
namespace {

struct Character {
  std::uint32_t code = 0;
  std::size_t size = 0;  // 0 if the bytes are not UTF-8
};

Character decode(std::string_view text) {
  const char* const start = text.data();
  const char* const end = start + std::min<std::size_t>(text.size(), 4);
  if (utf8::find_invalid(start, end) == start) return {};
  const char* next = start;
  const std::uint32_t code = utf8::unchecked::next(next);
  return {code, static_cast<std::size_t>(next - start)};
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
  std::string json;
  for (const char letter : nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace))
    json += letter == '<' ? "\\u003c" : std::string_view(&letter, 1);
  return json;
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
