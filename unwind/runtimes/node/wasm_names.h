#pragma once

#include <map>
#include <string>

#include "attach/target/process.h"

namespace sampler::unwind::node {

// Those of a module's functions, by their indexes: from its section of names, or else from its exports. `address`
// and `size` are of the module's bytes.
std::map<std::uint64_t, std::string> read_wasm_names(const attach::Process& process, std::uint64_t address,
                                                     std::uint64_t size);

}  // namespace sampler::unwind::node
