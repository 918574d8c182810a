#pragma once

#include <memory>
#include <string>
#include <vector>

#include "attach/process.h"
#include "symbols/elf/elf_file.h"

namespace sampler::symbols {

struct DebugSearch {
  std::shared_ptr<const attach::Process> process;  // whose root is searched; may be null
  std::vector<std::string> folders;                // the user's, on this side of any container
};

struct DebugFile {
  std::unique_ptr<ElfFile> file;     // null if none was found
  std::vector<std::string> refused;  // in the right place, but from another build
};

// Looks by build id and by debug link for the file that holds what was stripped from `file`, which is at `path`.
DebugFile find_debug_file(const ElfFile& file, const std::string& path, const DebugSearch& search);

}  // namespace sampler::symbols
