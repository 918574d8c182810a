#include "output/profile/short_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "output/base/text.h"
#include "output/profile/name_parts.h"

namespace sampler::output {
namespace {

using NameSet = std::set<std::string_view>;

std::vector<std::string_view> words_in(std::string_view name) {
  std::vector<std::string_view> words;
  for (std::size_t at = 0, start = 0; at <= name.size(); ++at) {
    const auto letter = static_cast<unsigned char>(at < name.size() ? name[at] : ' ');
    if (std::isalnum(letter) != 0 || letter == '_' || letter >= 0x80) continue;
    if (at > start) words.push_back(name.substr(start, at - start));
    start = at + 1;
  }
  return words;
}

// For each name, what to put after the text that they share. One that is that text in full needs nothing.
std::map<std::string_view, std::string> distinctions(const NameSet& names, std::string_view shared) {
  constexpr std::size_t longest_word = 30;
  std::map<std::string_view, std::size_t> uses;
  for (const std::string_view name : names) {
    const std::vector<std::string_view> words = words_in(name);
    for (const std::string_view word : NameSet(words.begin(), words.end())) ++uses[word];
  }
  std::map<std::string_view, std::string> found;
  std::map<std::string_view, std::size_t> taken;
  for (const std::string_view name : names) {
    if (name == shared) continue;
    const std::vector<std::string_view> words = words_in(name);
    const auto rarest = std::ranges::min_element(words, {}, [&](std::string_view word) { return uses[word]; });
    const bool tells = rarest != words.end() && uses[*rarest] < names.size() && rarest->size() <= longest_word;
    const std::string_view word = tells ? *rarest : std::string_view();
    const std::size_t number = ++taken[word];
    found[name] = !tells        ? fmt::format(" (#{})", number)
                  : number == 1 ? fmt::format(" (\u2026{}\u2026)", word)
                                : fmt::format(" (\u2026{}\u2026 #{})", word, number);
  }
  return found;
}

}  // namespace

std::string fit_name(std::string_view name, std::size_t width) {
  if (character_count(name) <= width) return std::string(name);
  const NameParts parts(name);
  for (const std::size_t scopes : {SIZE_MAX, std::size_t{1}}) {
    std::string text = parts.with_scopes(scopes);
    if (character_count(text) <= width) return text;
  }
  return parts.with_scopes(0);
}

std::vector<std::string> fit_names(std::span<const NameToFit> names) {
  std::vector<std::string> texts;
  texts.reserve(names.size());
  std::map<std::string, NameSet> shortened_to;
  for (const NameToFit& wanted : names) {
    if (texts.emplace_back(fit_name(wanted.name, wanted.width)) != wanted.name)
      shortened_to[texts.back()].insert(wanted.name);
  }
  for (const NameToFit& wanted : names) {
    const auto found = shortened_to.find(std::string(wanted.name));
    if (found != shortened_to.end()) found->second.insert(wanted.name);
  }
  std::map<std::string_view, std::map<std::string_view, std::string>> endings;
  for (const auto& [text, whole] : shortened_to) {
    if (whole.size() > 1) endings[text] = distinctions(whole, text);
  }
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (const auto found = endings.find(texts[index]); found != endings.end())
      texts[index] += found->second[names[index].name];
  }
  return texts;
}

}  // namespace sampler::output
