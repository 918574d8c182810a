#pragma once

#include <vector>

#include "symbols/address_space.h"

namespace sampler::symbols {

// Some programs put anonymous or huge pages in the place of their own code, and copy it there. These are the parts
// of `region` that hold, page for page, what a file has for those addresses. `files` are the process's mappings of
// files, of which those around the code remain.
std::vector<MappedCode> find_copied_text(const std::shared_ptr<const attach::Process>& process,
                                         const attach::Region& region, const attach::MemoryMap& files,
                                         ModuleSet& modules);

}  // namespace sampler::symbols
