#pragma once

#include <map>

#include "output/profile/profile.h"

namespace sampler::output {

// The files of one flight recorder may hold the same time, which must count once when they are added up.
class OverlapRemover {
 public:
  // Drops the time that an earlier profile had. False if that was all of it.
  bool keep_new_time(Profile& profile);

 private:
  std::map<std::pair<std::string, std::int64_t>, std::vector<Span>> seen_;  // since 1970, by host and process
};

}  // namespace sampler::output
