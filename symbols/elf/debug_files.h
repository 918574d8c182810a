#pragma once

#include <memory>
#include <string>
#include <vector>

#include "symbols/debug_places.h"
#include "symbols/dwarf/section.h"
#include "symbols/elf/elf_file.h"

namespace sampler::symbols {

struct FoundFile {
  std::shared_ptr<const ElfFile> file;  // null if none was found
  std::string path;
  std::vector<std::string> refused;  // in the right place, but from another build
};

// Finds the files that belong to one module.
struct DebugSearch {
  std::string path;                                // of the module
  std::shared_ptr<const attach::Process> process;  // in whose root that path is; null if in ours
  std::shared_ptr<const DebugPlaces> places = std::make_shared<DebugPlaces>();

  // What was stripped from `module`, by build id or by debug link.
  FoundFile find_debug_file(const ElfFile& module) const;

  // With no module at hand: the module itself, or else its debug file.
  FoundFile find_by_build_id(const std::string& build_id) const;

  // What `dwz` moved out of `debug_file`, which is at `debug_path`.
  FoundFile find_shared_file(const ElfFile& debug_file, const std::string& debug_path) const;

  std::vector<FoundFile> find_split_files(std::string_view name, std::string_view folder) const;
};

bool has_dwarf(const ElfFile& file);

// Empty unless `dwz` has moved something out of `debug_file`.
std::string shared_build_id(const ElfFile& debug_file);

DwarfSections dwarf_sections(const std::shared_ptr<const ElfFile>& file);

}  // namespace sampler::symbols
