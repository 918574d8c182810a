#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sampler::output {

// A function's name, taken apart at its `::`, `.` and `/`. Long arguments of templates and calls are left out.
class NameParts {
 public:
  // A name that is none of a function, or whose brackets do not match, has one part and stays as it is.
  explicit NameParts(std::string_view name) : NameParts(name, 0) {}

  // The function's own name, after at most that many of its classes and packages.
  std::string with_scopes(std::size_t count) const;

 private:
  NameParts(std::string_view name, int nesting);

  struct Part {
    std::string_view separator;  // before it
    std::string text;
  };

  bool split(std::string_view name, int nesting);
  static std::string brief_group(std::string_view group, bool starts_part, int nesting);

  std::vector<Part> parts_;
  std::size_t own_ = 0;  // the first part of the function's own name
  std::string remarks_;  // such as " (shop.c:12)" and " [wrapper]"
};

}  // namespace sampler::output
