#include "output/formats/differential.h"

#include "output/base/error.h"
#include "output/io/text_file.h"

namespace sampler::output {

void DifferentialDetector::add(std::string_view frames) {
  if (!is_possible_) return;
  const std::string_view before_number = frames.substr(0, frames.find_last_not_of("0123456789.,") + 1);
  const std::string_view stack = trimmed(before_number);
  is_possible_ = stack.size() < before_number.size() && parse_decimal(frames.substr(before_number.size())) &&
                 stacks_.insert(stack).second;
  has_calls_ = has_calls_ || stack.find(';') != std::string_view::npos;
  if (!is_possible_) stacks_ = {};
}

// One line shows no pattern, and a list with no calls is more likely one of threads, such as "worker 1".
void DifferentialDetector::refuse_if_sure() const {
  if (!is_possible_ || !has_calls_ || stacks_.size() < 2) return;
  throw Error(
      "every line has two counts, so it is a differential file and not one profile",
      "compare its sides with `sampler diff FILE`, or choose one with --measure base or --measure new. If the "
      "first number is part of a name, put a ; after it");
}

}  // namespace sampler::output
