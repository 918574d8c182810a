#include "symbols/pe/pdb_names.h"

namespace sampler::symbols {

std::unique_ptr<PdbNames> open_pdb(const PeFile& /*image*/, const ModuleLocation& /*where*/,
                                   std::vector<std::string>& /*problems*/) {
  return nullptr;
}

std::string without_decoration(const std::string& name) { return name; }

}  // namespace sampler::symbols
