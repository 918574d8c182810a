#pragma once

#include <vector>

#include "symbols/elf/elf_file.h"

namespace sampler::symbols {

// Stand-ins for `.text`, `.dynsym` and `.dynstr`, from the segments of a file that has no section headers: one that
// was stripped of them, or read from a process's memory.
std::vector<ElfSection> sections_from_segments(const ElfFile& file);

}  // namespace sampler::symbols
