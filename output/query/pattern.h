#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace sampler::output {

// A regular expression in RE2's syntax, which matches anywhere unless it is anchored.
class Pattern {
 public:
  // Throws Error.
  explicit Pattern(const std::string& text);

  // The same, but it also matches where the text stands as it is, with "…" for any text. So a name can be pasted
  // from a table, even if it is no regular expression or means another thing as one.
  static Pattern of_function(const std::string& text);

  const std::string& text() const { return text_; }
  bool matches(std::string_view name) const;
  // The first group that has matched any text; empty if there is none.
  std::string_view group_in(std::string_view name) const;
  // `\1` in `replacement` stands for the first group.
  void replace_all(std::string& name, std::string_view replacement) const;

 private:
  std::string text_;
  std::string needed_word_;  // that sets a shortened name apart
  std::shared_ptr<const re2::RE2> regex_;
};

bool any_matches(const std::vector<Pattern>& patterns, std::string_view name);

}  // namespace sampler::output
