#pragma once

#include "symbols/debug_places.h"
#include "symbols/pe/pe_file.h"

namespace sampler::symbols {

// Of a Windows PDB, in the form of `PeFile::build_id`. Empty if it is none.
std::string build_id_of_pdb(Bytes file);

// The path of the PDB that was built with `image`, or empty. It is sought where the linker wrote it, beside the
// image, in the debug folders and in those of `symbol_path`, which has the form of _NT_SYMBOL_PATH.
std::string find_pdb(const PeFile& image, const ModuleLocation& where, std::string_view symbol_path,
                     std::vector<std::string>& refused);

}  // namespace sampler::symbols
