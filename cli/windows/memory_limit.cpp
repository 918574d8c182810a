#include "cli/memory_limit.h"

namespace sampler::cli {

// Windows fails the allocation by itself, and kills nothing.
void stay_within_container_memory() {}

output::Error out_of_memory() {
  return {"it needs more memory than the limit of the machine or of its job",
          "close other programs, or use a larger machine"};
}

}  // namespace sampler::cli
