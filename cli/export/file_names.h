#pragma once

#include <string>

#include "attach/target/process.h"

namespace sampler::cli {

// How the names that we give to files start. A recording of a set of processes has the id 0.
inline std::string file_stem(attach::ProcessId id) {
  return id == 0 ? "sampler-processes" : "sampler-" + std::to_string(id);
}

constexpr const char* file_stem_pattern = R"(sampler-(?:\d+|processes))";

}  // namespace sampler::cli
