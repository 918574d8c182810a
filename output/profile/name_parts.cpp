#include "output/profile/name_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "output/profile/frames.h"

namespace sampler::output {
namespace {

constexpr std::size_t unmatched = std::string_view::npos;

bool is_one_of(char letter, std::string_view letters) { return letters.find(letter) != unmatched; }
bool is_word_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

// Of "operator<<" at that place, whose signs are no brackets; else 0.
std::size_t operator_size(std::string_view name, std::size_t at) {
  constexpr std::string_view word = "operator";
  if (!name.substr(at).starts_with(word) || (at > 0 && is_word_letter(name[at - 1]))) return 0;
  const std::string_view rest = name.substr(at + word.size());
  constexpr std::array<std::string_view, 25> long_signs = {
      "<=>", "<<=", ">>=", "->*", "()", "[]", "<<", ">>", "->", "++", "--", "&&", "||",
      "==",  "!=",  "<=",  ">=",  "+=", "-=", "*=", "/=", "%=", "^=", "&=", "|="};
  // Clang writes a template of operator< as "operator<<int>".
  const bool is_less = rest.size() > 2 && rest.starts_with("<<") && is_word_letter(rest[2]);
  for (const std::string_view signs : long_signs) {
    if (rest.starts_with(signs) && !is_less) return word.size() + signs.size();
  }
  return !rest.empty() && is_one_of(rest.front(), "+-*/%^&|~!=<>,") ? word.size() + 1 : 0;
}

// Just past the bracket that closes the one at `at`.
std::size_t end_of_group(std::string_view name, std::size_t at) {
  for (std::size_t depth = 0; at < name.size(); ++at) {
    if (const std::size_t size = operator_size(name, at)) {
      at += size - 1;
    } else if (is_one_of(name[at], "<([{")) {
      ++depth;
    } else if (is_one_of(name[at], ">)]}") && name.substr(at - 1, 2) != "->" && --depth == 0) {
      return at + 1;
    }
  }
  return unmatched;
}

// As in "parse (/src/shop.c:12)". The path may have brackets of its own.
std::size_t start_of_remark(std::string_view name) {
  if (name.empty() || !is_one_of(name.back(), ")]")) return unmatched;
  const char opening = name.back() == ')' ? '(' : '[';
  std::size_t depth = 0;
  for (std::size_t at = name.size(); at-- > 2;) {
    depth += name[at] == name.back() ? 1 : 0;
    if (name[at] == opening && --depth == 0) return name[at - 1] == ' ' ? at - 1 : unmatched;
  }
  return unmatched;
}

// These mean nothing without what is before them: parse.cold, main.serve.func1, Cart..ctor, run::{closure#0}
bool needs_previous(std::string_view part, std::string_view previous) {
  constexpr std::array<std::string_view, 12> suffixes = {
      "", "cold", "isra", "part", "constprop", "llvm", "func", "ctor", "gowrap", "cctor", "$_", "deferwrap"};
  const auto is_lambda = [](std::string_view text) { return text.starts_with('{') || text.starts_with("$_"); };
  const bool is_rust_hash =
      part.size() == 17 && part[0] == 'h' && part.find_first_not_of("0123456789abcdef", 1) == unmatched;
  const bool is_made_up = part.starts_with('<') && part.ends_with('>');  // <init>, <locals>, <genexpr>
  return std::ranges::count(suffixes, part.substr(0, part.find_last_not_of("0123456789") + 1)) > 0 ||
         is_lambda(part) || is_rust_hash || is_made_up || previous.empty() || previous == "<locals>" ||
         (part.starts_with("operator()") && is_lambda(previous));
}

}  // namespace

NameParts::NameParts(std::string_view name, int nesting) {
  constexpr int most_remarks = 4;
  for (int count = 0; count < most_remarks && start_of_remark(name) != unmatched; ++count) {
    const std::string_view remark = name.substr(start_of_remark(name));
    const bool is_line =
        remark.find(':') != unmatched && std::isdigit(static_cast<unsigned char>(remark.end()[-2])) != 0;
    remarks_.insert(
        0, is_line ? fmt::format("{}{}", remark.substr(0, 2), base_name(remark.substr(2))) : std::string(remark));
    name.remove_suffix(remark.size());
  }
  if (name.starts_with('[') || is_offset(name) || !split(name, nesting)) parts_ = {{"", std::string(name)}};
  own_ = parts_.size() - 1;
  while (own_ > 0 && needs_previous(parts_[own_].text, parts_[own_ - 1].text)) --own_;
}

bool NameParts::split(std::string_view name, int nesting) {
  parts_.emplace_back();
  for (std::size_t at = 0; at < name.size();) {
    std::string& text = parts_.back().text;
    // The type that an operator converts to is part of its name.
    const std::size_t separator = text.starts_with("operator ")       ? 0
                                  : name.substr(at).starts_with("::") ? 2
                                  : is_one_of(name[at], "./")         ? 1
                                                                      : 0;
    std::size_t size = std::max({operator_size(name, at), separator, std::size_t{1}});
    if (separator > 0) {
      // As in "<module> shop.py", where the dot is a file's.
      if (separator == 1 && name.substr(0, at).ends_with(text) &&
          text.find(' ', text.find_last_of(">)") + 1) != unmatched)
        return false;
      parts_.push_back({name.substr(at, size), ""});
    } else if (is_one_of(name[at], "<([{")) {
      const std::size_t end = end_of_group(name, at);
      if (end == unmatched) return false;
      size = end - at;
      text += brief_group(name.substr(at, size), text.empty(), nesting);
    } else {
      text += name.substr(at, size);
    }
    at += size;
  }
  return true;
}

std::string NameParts::brief_group(std::string_view group, bool starts_part, int nesting) {
  constexpr std::size_t longest_arguments = 10;
  constexpr std::size_t longest_part = 26;  // "(anonymous namespace)"
  if (group.size() <= (starts_part ? longest_part : longest_arguments)) return std::string(group);
  const std::string_view inside = group.substr(1, group.size() - 2);
  std::string brief = "\u2026";
  // Such a group is the name of a type: {lambda(int)#1}, (*Cart[int]), <Cart as Display>.
  if (starts_part && nesting == 0) {
    const std::size_t as = inside.rfind(" as ");
    brief = NameParts(inside.substr(0, as), 1).with_scopes(0);
    if (as != unmatched) brief += " as " + NameParts(inside.substr(as + 4), 1).with_scopes(0);
  }
  return group.front() + brief + group.back();
}

std::string NameParts::with_scopes(std::size_t count) const {
  const std::size_t first = own_ - std::min(count, own_);
  std::string text = parts_[first].text;
  for (std::size_t part = first + 1; part < parts_.size(); ++part)
    text.append(parts_[part].separator).append(parts_[part].text);
  return text + remarks_;
}

}  // namespace sampler::output
