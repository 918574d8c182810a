#include "symbols/elf/open.h"

#include "symbols/elf/elf_module.h"

namespace sampler::symbols {

std::unique_ptr<Module> open_elf(ModuleId id, attach::FileBytes file, const ModuleLocation& where) {
  auto elf = ElfFile::open(std::move(file));
  if (!elf) return nullptr;
  return std::make_unique<ElfModule>(id, std::move(elf), DebugSearch{where.path, where.process, where.places});
}

std::unique_ptr<Module> find_elf(ModuleId id, const std::string& build_id, const ModuleLocation& where,
                                 std::vector<std::string>& refused) {
  DebugSearch search = {where.path, where.process, where.places};
  FoundFile found = search.find_by_build_id(build_id);
  refused.insert(refused.end(), found.refused.begin(), found.refused.end());
  return found.file ? std::make_unique<ElfModule>(id, std::move(found.file), std::move(search)) : nullptr;
}

}  // namespace sampler::symbols
