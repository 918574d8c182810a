#include "output/query/pattern.h"

#include <re2/re2.h>

#include <algorithm>

#include "output/base/error.h"

namespace sampler::output {

Pattern::Pattern(const std::string& text) : text_(text), regex_(std::make_shared<const RE2>(text, RE2::Quiet)) {
  if (regex_->ok()) return;
  throw Error("'" + text + "' is not a regular expression: " + regex_->error(),
              R"(use RE2 syntax, such as '^parse_', with a \ before a ( [ or + that is part of the name)");
}

Pattern Pattern::of_function(const std::string& text) {
  static const Pattern distinction(R"( \((?:…(\w+)….*|#\d+)\)$)");
  static const Pattern names(R"(^[^|^\\]*(::|\.|…)[^|^\\]*$)");
  // As a regular expression, this would match everything.
  static const Pattern or_operators(R"(^[^|\\]*operator\|(\||=)?($|[ <(]))");
  std::string name = text;
  distinction.replace_all(name, "");
  std::string literal = RE2::QuoteMeta(name);
  RE2::GlobalReplace(&literal, "\u2026", ".*");
  const bool is_operator = or_operators.matches(text);
  const bool is_regex = !is_operator && RE2(text, RE2::Quiet).ok();
  const auto count = [&](char bracket) { return std::ranges::count(text, bracket); };
  const bool is_name = is_operator || (names.matches(text) && count('(') == count(')') && count('[') == count(']'));
  // What is neither gets the error of a regular expression.
  if (!is_regex && !is_name) return Pattern(text);
  Pattern pattern(is_regex ? literal + "|" + text : literal);
  pattern.text_ = text;
  pattern.needed_word_ = distinction.group_in(text);
  return pattern;
}

bool Pattern::matches(std::string_view name) const {
  return RE2::PartialMatch({name.data(), name.size()}, *regex_) &&
         name.find(needed_word_) != std::string_view::npos;
}

std::string_view Pattern::group_in(std::string_view name) const {
  // Finding groups is far slower than finding that there is no match.
  if (!matches(name)) return {};
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(regex_->NumberOfCapturingGroups()) + 1);
  regex_->Match({name.data(), name.size()}, 0, name.size(), RE2::UNANCHORED, groups.data(),
                static_cast<int>(groups.size()));
  const auto found =
      std::find_if(groups.begin() + 1, groups.end(), [](const auto& group) { return !group.empty(); });
  return found != groups.end() ? std::string_view(found->data(), found->size()) : std::string_view();
}

void Pattern::replace_all(std::string& name, std::string_view replacement) const {
  RE2::GlobalReplace(&name, *regex_, {replacement.data(), replacement.size()});
}

bool any_matches(const std::vector<Pattern>& patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [&](const Pattern& pattern) { return pattern.matches(name); });
}

}  // namespace sampler::output
