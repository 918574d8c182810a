#include "symbols/clr/source_names.h"

#include <fmt/core.h>

#include <charconv>
#include <optional>

namespace sampler::symbols {
namespace {

// "<Main>b__9_0"
struct GeneratedName {
  std::string_view owner;  // the member in which it was written; may be empty, or generated itself
  std::string_view suffix;

  bool is_state_machine() const {
    return !owner.empty() && (suffix == "d" || suffix.starts_with("d__") || suffix.starts_with("d`") ||
                              suffix.starts_with("c__async") || suffix.starts_with("c__Iterator"));
  }
  bool is_closure() const { return suffix == "c" || suffix.starts_with("c__") || suffix.starts_with("c`"); }
};

std::optional<GeneratedName> as_generated(std::string_view name) {
  constexpr int deepest = 8;
  if (!name.starts_with('<')) return std::nullopt;
  int depth = 0;
  for (std::size_t at = 0; at < name.size() && depth < deepest; ++at) {
    depth += name[at] == '<' ? 1 : name[at] == '>' ? -1 : 0;
    if (depth == 0) return GeneratedName{name.substr(1, at - 1), name.substr(at + 1)};
  }
  return std::nullopt;
}

std::string joined_by_dot(std::string_view left, std::string_view right) {
  return fmt::format("{}{}{}", left, left.empty() || right.empty() ? "" : ".", right);
}

// None unless it is generated. Mono's compiler names the owner of a lambda only in its closure's type.
std::optional<std::string> written_member(std::string_view method, std::string_view owner_of_closure = {}) {
  const auto generated = as_generated(method);
  if (!generated) return std::nullopt;
  const std::string_view suffix = generated->suffix;
  std::string owner = written_member(generated->owner)
                          .value_or(std::string(generated->owner.empty() ? owner_of_closure : generated->owner));
  if (owner.empty()) return std::nullopt;
  if (suffix.empty() || suffix == "$") return owner;
  if (suffix.starts_with("g__")) return joined_by_dot(owner, suffix.substr(3, suffix.find('|') - 3));
  if (!suffix.starts_with("b__") && !suffix.starts_with("m__")) return std::nullopt;
  const std::string_view digits = suffix.substr(suffix.rfind('_') + 1);
  std::uint16_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, suffix[0] == 'm' ? 16 : 10);
  // From 1, as in C++.
  return fmt::format("{}.{{lambda#{}}}", owner, number + 1);
}

}  // namespace

SourceName source_name(std::string_view type, std::string_view method) {
  SourceName name = {std::string(type)};
  std::string owner;
  std::optional<GeneratedName> innermost;
  for (std::size_t at = type.find("+<"); at != std::string_view::npos;) {
    const std::size_t next = type.find('+', at + 1);
    const auto nested = as_generated(type.substr(at + 1, next - at - 1));
    if (!nested || !(nested->is_state_machine() || nested->is_closure()))
      return {std::string(type), std::string(method)};
    if (!innermost) name.type.resize(at);
    innermost = nested;
    name.hides_parameters |= nested->suffix.find('`') != std::string_view::npos;
    if (!nested->owner.empty()) owner = written_member(nested->owner, owner).value_or(std::string(nested->owner));
    at = next;
  }
  const bool is_state_machine = innermost && innermost->is_state_machine();
  if (is_state_machine && method == "MoveNext") {
    name.member = owner;
  } else if (const auto member = written_member(method, owner)) {
    name.member = *member;
  } else {
    const std::string_view part = !innermost ? "" : is_state_machine ? "{state machine}" : "{closure}";
    name.member = joined_by_dot(joined_by_dot(owner, part), method);
  }
  return name;
}

}  // namespace sampler::symbols
