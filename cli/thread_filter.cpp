#include "cli/thread_filter.h"

#include "cli/units.h"
#include "output/base/text.h"

namespace sampler::cli {

attach::ThreadFilter thread_filter(const std::string& pattern) {
  return [wanted = parse_pattern("--thread", pattern)](const attach::ThreadLabel& thread) {
    return wanted.matches(output::printable(thread.thread_name)) ||
           wanted.matches(std::to_string(thread.thread_id));
  };
}

}  // namespace sampler::cli
