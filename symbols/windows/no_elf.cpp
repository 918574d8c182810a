#include "symbols/elf/open.h"

namespace sampler::symbols {

// NOLINTNEXTLINE(performance-unnecessary-value-param): where there is ELF, the file is kept
std::unique_ptr<Module> open_elf(ModuleId /*id*/, attach::FileBytes /*file*/, const ModuleLocation& /*where*/) {
  return nullptr;
}

std::unique_ptr<Module> find_elf(ModuleId /*id*/, const std::string& /*build_id*/, const ModuleLocation& /*where*/,
                                 std::vector<std::string>& /*refused*/) {
  return nullptr;
}

}  // namespace sampler::symbols
