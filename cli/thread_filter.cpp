#include "cli/thread_filter.h"

#include <re2/re2.h>

#include <memory>

#include "cli/usage_error.h"
#include "output/text.h"

namespace sampler::cli {

attach::ThreadFilter thread_filter(const std::string& pattern) {
  const auto regex = std::make_shared<const RE2>(pattern, RE2::Quiet);
  if (!regex->ok()) {
    throw UsageError("--thread '" + pattern + "' is not a regular expression: " + regex->error(),
                     "use RE2 syntax, such as '^worker-[0-9]+$'");
  }
  return [regex](const attach::ThreadLabel& thread) {
    return RE2::PartialMatch(output::printable(thread.thread_name), *regex) ||
           RE2::PartialMatch(std::to_string(thread.thread_id), *regex);
  };
}

}  // namespace sampler::cli
