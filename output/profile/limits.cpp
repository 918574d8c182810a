#include "output/profile/limits.h"

#include <fmt/core.h>

#include "output/base/error.h"
#include "output/profile/amounts.h"

namespace sampler::output::limit {
namespace {

// Half the range, so that a weight can still be rounded.
Weight checked(bool overflowed, Weight result) {
  if (!overflowed && result <= INT64_MAX / 2) return result;
  throw Error("the counts add up to more than can be held", "scale them down");
}

}  // namespace

void check(std::size_t count, std::size_t most, std::string_view what) {
  if (count <= most) return;
  throw Error(fmt::format("it holds more than {} {}, which is the limit", format_count(most, ""), what),
              "give fewer or shorter recordings");
}

void check_output(std::size_t bytes) {
  if (bytes <= file_bytes) return;
  throw Error("the output would have more than 2 GB, which is the limit", "keep fewer stacks, as with --focus");
}

Weight sum(Weight first, Weight second) {
  Weight result = 0;
  const bool overflowed = __builtin_add_overflow(first, second, &result);
  return checked(overflowed, result);
}

Weight product(Weight first, Weight second) {
  Weight result = 0;
  const bool overflowed = __builtin_mul_overflow(first, second, &result);
  return checked(overflowed, result);
}

}  // namespace sampler::output::limit
