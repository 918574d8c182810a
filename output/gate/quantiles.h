#pragma once

#include <cstddef>

// The value that chance alone exceeds with the probability `risk`, which is below a half.
namespace sampler::output {

double normal_quantile(double risk);
double student_quantile(double risk, std::size_t degrees_of_freedom);

}  // namespace sampler::output
