#include "output/query/pattern.h"

#include <re2/re2.h>

#include "output/base/error.h"

namespace sampler::output {

Pattern::Pattern(const std::string& text) : regex_(std::make_shared<const RE2>(text, RE2::Quiet)) {
  if (regex_->ok()) return;
  throw Error("'" + text + "' is not a regular expression: " + regex_->error(),
              R"(use RE2 syntax, such as '^parse_', with a \ before a ( [ or + that is part of the name)");
}

const std::string& Pattern::text() const { return regex_->pattern(); }

bool Pattern::matches(std::string_view name) const {
  return RE2::PartialMatch({name.data(), name.size()}, *regex_);
}

void Pattern::replace_all(std::string& name, std::string_view replacement) const {
  RE2::GlobalReplace(&name, *regex_, {replacement.data(), replacement.size()});
}

}  // namespace sampler::output
