#pragma once

#include <functional>
#include <string>

#include "symbols/clr/assembly.h"
#include "symbols/clr/code_source.h"

namespace sampler::symbols {

// Where to look for the lines of the assembly at `path`: inside it, beside it, and then in the folders.
struct PdbSearch {
  std::string path;
  std::function<attach::FileBytes(const std::string&)> open_own_file;  // of the target
  std::vector<std::string> folders;

  // Only a portable PDB with this id will do. `assembly` may be null.
  LineFinder find(const PeFile* assembly, Bytes id) const;
  // The PDB or the `.mdb` file that was built with it.
  LineFinder find(const Assembly& assembly) const;
};

}  // namespace sampler::symbols
