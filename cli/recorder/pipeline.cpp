#include "cli/recorder/pipeline.h"

namespace sampler::cli {

Recording& Pipeline::finish(const attach::SamplingStats& last) {
  naming_.finish(resolver_.finish(last));
  if (is_stuck()) recording_.give_up_on_target(attach::stuck_error(id_ != 0 ? std::to_string(id_) : ""));
  return recording_;
}

std::exception_ptr Pipeline::failure() const {
  for (const std::exception_ptr& failure : {resolver_.thread().failure(), naming_.thread().failure()}) {
    if (failure) return failure;
  }
  return writer_.failure();
}

}  // namespace sampler::cli
