#include "symbols/module_set.h"

#include <fmt/core.h>

#include "symbols/elf/elf_module.h"

namespace sampler::symbols {
namespace {

std::string identity_of(const attach::FileBytes& file, const attach::Region& region) {
  if (!file) return fmt::format("unreadable {} {} {}", region.device, region.inode, region.path);
  if (!file.identity.empty()) return file.identity;
  return {file.bytes.begin(), file.bytes.end()};
}

}  // namespace

ModuleSet::ModuleSet(std::vector<std::string> debug_folders) : debug_folders_(std::move(debug_folders)) {
  modules_.push_back(std::make_unique<Module>(anonymous_code, ""));
}

Module& ModuleSet::open(const std::shared_ptr<const attach::Process>& process, const attach::Region& region) {
  attach::FileBytes file = process->open_mapped_file(region);
  if (!file && region.inode == 0) return *modules_[anonymous_code];

  Module*& known = by_identity_[identity_of(file, region)];
  if (known != nullptr) return *known;
  const auto id = static_cast<ModuleId>(modules_.size());
  if (auto elf = ElfFile::open(std::move(file))) {
    modules_.push_back(
        std::make_unique<ElfModule>(id, region.path, std::move(elf), DebugSearch{process, debug_folders_}));
  } else {
    modules_.push_back(std::make_unique<Module>(id, region.path));
  }
  known = modules_.back().get();
  return *known;
}

}  // namespace sampler::symbols
