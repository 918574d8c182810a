#include "cli/naming/debuginfod.h"
#include "cli/usage_error.h"

namespace sampler::cli {

bool has_debuginfod_find() {
  throw UsageError("--debuginfod is for Linux", "name a symbol server in _NT_SYMBOL_PATH");
}

std::map<std::string, std::string> run_debuginfod_find(const std::set<std::string>& /*build_ids*/,
                                                       attach::Time /*deadline*/) {
  return {};
}

}  // namespace sampler::cli
