#include "symbols/module_set.h"

#include <fmt/core.h>

#include "symbols/clr/precompiled_module.h"
#include "symbols/elf/elf_module.h"
#include "symbols/jit/jit_module.h"

namespace sampler::symbols {
namespace {

std::string identity_of(const attach::FileBytes& file, const attach::Region& region) {
  return file.identity.empty()
             ? fmt::format("{} {} {} {}", file.bytes.size(), region.device, region.inode, region.path)
             : file.identity;
}

}  // namespace

ModuleSet::ModuleSet(std::vector<std::string> debug_folders) : places_(std::make_shared<DebugPlaces>()) {
  places_->folders = std::move(debug_folders);
  modules_.push_back(std::make_unique<Module>(anonymous_code, ""));
  auto jit = std::make_unique<JitModule>(jit_code);
  jit_ = jit.get();
  modules_.push_back(std::move(jit));
}

PdbSearch ModuleSet::pdb_search(const std::shared_ptr<const attach::Process>& process,
                                const std::string& path) const {
  return {path, [process](const std::string& file) { return process->open_own_file(file); }, places_->folders};
}

Module& ModuleSet::open(const std::shared_ptr<const attach::Process>& process, const attach::Region& region) {
  attach::FileBytes file = process->open_mapped_file(region);
  const std::string identity = identity_of(file, region);
  if (const auto known = by_identity_.find(identity); known != by_identity_.end()) return *known->second;
  if ((!file && region.inode == 0) || is_full()) return *modules_[anonymous_code];

  if (const auto assembly = PeFile::open(file)) {
    modules_.push_back(std::make_unique<PrecompiledModule>(next_id(), assembly, pdb_search(process, region.path)));
  } else if (auto elf = ElfFile::open(std::move(file))) {
    modules_.push_back(
        std::make_unique<ElfModule>(next_id(), std::move(elf), DebugSearch{region.path, process, places_}));
  } else {
    modules_.push_back(std::make_unique<Module>(next_id(), region.path));
  }
  by_identity_[identity] = modules_.back().get();
  return *modules_.back();
}

Module& ModuleSet::open_recorded(const std::string& path, const std::string& build_id) {
  DebugSearch search = {path, nullptr, places_};
  FoundFile found = search.find_by_build_id(build_id);
  if (found.file)
    return *modules_.emplace_back(std::make_unique<ElfModule>(next_id(), std::move(found.file), std::move(search)));
  for (std::string& refused : found.refused)
    refused += build_id.empty() ? " cannot be told from another build, having no build id"
                                : " is from another build, and was not used";
  return *modules_.emplace_back(std::make_unique<Module>(next_id(), path, std::move(found.refused)));
}

void ModuleSet::add_debug_file(const std::string& build_id, const std::string& path) {
  places_->by_build_id[build_id] = path;
}

}  // namespace sampler::symbols
