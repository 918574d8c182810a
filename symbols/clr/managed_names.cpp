#include "symbols/clr/managed_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "symbols/clr/source_names.h"

namespace sampler::symbols {
namespace {

constexpr auto absent = std::string_view::npos;

struct Keyword {
  std::string_view word;
  std::string_view type;
};

// clang-format off
constexpr std::array<Keyword, 20> keywords = {{
    {"bool", "System.Boolean"}, {"char", "System.Char"}, {"sbyte", "System.SByte"}, {"byte", "System.Byte"},
    {"short", "System.Int16"}, {"ushort", "System.UInt16"}, {"int", "System.Int32"}, {"uint", "System.UInt32"},
    {"long", "System.Int64"}, {"ulong", "System.UInt64"}, {"float", "System.Single"}, {"double", "System.Double"},
    {"string", "System.String"}, {"object", "System.Object"}, {"__Canon", "System.__Canon"},
    // Mono's own.
    {"int16", "System.Int16"}, {"uint16", "System.UInt16"}, {"single", "System.Single"},
    {"intptr", "System.IntPtr"}, {"uintptr", "System.UIntPtr"}}};
// clang-format on

std::string_view keyword_of(std::string_view type) {
  const auto* found = std::ranges::find(keywords, type, &Keyword::type);
  return found != keywords.end() && !type.ends_with("Ptr") ? found->word : type;
}

// A type up to its arguments, if it `has_arguments`.
void add_plain_name(std::string_view name, bool has_arguments, std::string& text) {
  for (std::size_t at = 0; at < name.size(); ++at) {
    const std::size_t digits_end = std::min(name.find_first_not_of("0123456789", at + 1), name.size());
    if (name[at] != '`' || digits_end == at + 1) {
      text += name[at] == '+' ? '.' : name[at];
      continue;
    }
    const std::size_t count = digits_end == at + 2 ? std::max(name[at + 1] - '0', 1) : 1;
    if (!has_arguments) text += "<" + std::string(count - 1, ',') + ">";
    at = digits_end - 1;
  }
}

}  // namespace

std::string_view type_of_keyword(std::string_view word) {
  const auto* found = std::ranges::find(keywords, word, &Keyword::word);
  return found != keywords.end() ? found->type : word;
}

std::string display_type(std::string_view runtime_spelling) {
  std::string text;
  int depth = 0;
  for (std::string_view rest = runtime_spelling; !rest.empty();) {
    const std::string_view name = rest.substr(0, rest.find_first_of("[],"));
    rest.remove_prefix(name.size());
    const std::size_t after_commas = rest.find_first_not_of(',', 1);
    const bool is_array = rest.starts_with('[') && after_commas != absent && rest[after_commas] == ']';
    const SourceName written = source_name(depth > 0 ? keyword_of(name) : name, "");
    add_plain_name(written.type, rest.starts_with('[') && !is_array, text);
    if (!written.member.empty()) text.append(".").append(written.member);
    if (rest.empty()) break;
    const std::string_view mark = rest.substr(0, is_array ? after_commas + 1 : 1);
    depth += mark == "[" ? 1 : mark == "]" ? -1 : 0;
    text += mark == "[" ? "<" : mark == "]" ? ">" : mark == "," ? ", " : mark;
    rest.remove_prefix(mark.size());
  }
  return text;
}

void name_method(std::string_view type, std::string_view method, SourceFrame& source, Origin& origin) {
  origin.kind = CodeKind::managed;
  const std::string_view plain = type.substr(0, type.find('['));
  SourceName written = source_name(plain, method);
  if (!written.hides_parameters) written.type += type.substr(plain.size());
  origin.class_name = display_type(written.type);
  source.name = fmt::format("{}{}{}", origin.class_name, type.empty() ? "" : ".", written.member);
  source.system_name = fmt::format("{}::{}", type, method);
}

}  // namespace sampler::symbols
