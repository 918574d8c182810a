#pragma once

#include "symbols/clr/pdb_search.h"
#include "unwind/runtimes/mono/tables.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind::mono {

// The map from machine code to IL that Mono keeps of each method for its own stack traces.
std::vector<symbols::IlPlace> read_sequence_points(const attach::Process& process, std::uint64_t address);

// The lines of JIT code, from those maps and from the files that compilers write beside an assembly.
class Lines {
 public:
  explicit Lines(const RuntimeContext& context) : context_(context) {}

  // Empty if it has none.
  symbols::JitModule::Lines of(const Tables& tables, const Tables::Code& code, const std::string& path);

 private:
  const symbols::LineFinder& lines_of(const std::string& path, const std::string& module_id);

  const RuntimeContext& context_;
  std::map<std::pair<std::string, std::string>, symbols::LineFinder> files_;
};

}  // namespace sampler::unwind::mono
