#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace sampler::output {

// A regular expression in RE2's syntax, which matches anywhere unless it is anchored.
class Pattern {
 public:
  // Throws Error.
  explicit Pattern(const std::string& text);

  const std::string& text() const;
  bool matches(std::string_view name) const;
  // `\1` in `replacement` stands for the first group.
  void replace_all(std::string& name, std::string_view replacement) const;

 private:
  std::shared_ptr<const re2::RE2> regex_;
};

}  // namespace sampler::output
