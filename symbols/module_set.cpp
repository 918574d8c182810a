#include "symbols/module_set.h"

#include <fmt/core.h>

#include "symbols/clr/precompiled_module.h"
#include "symbols/elf/open.h"
#include "symbols/jit/jit_module.h"
#include "symbols/pe/image_module.h"

namespace sampler::symbols {
namespace {

std::string identity_of(const attach::FileBytes& file, const attach::Region& region) {
  const std::string place = fmt::format("{} {} {} {}", file.bytes.size(), region.device, region.inode, region.path);
  if (region.image) return fmt::format("{} {} {}", place, region.image->build_id, region.end - region.start);
  return file.identity.empty() ? place : file.identity;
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

  Module& module = *modules_.emplace_back(make_module(process, region, std::move(file)));
  module.is_kernel = region.image && region.image->is_kernel;
  return *(by_identity_[identity] = &module);
}

std::unique_ptr<Module> ModuleSet::make_module(const std::shared_ptr<const attach::Process>& process,
                                               const attach::Region& region, attach::FileBytes file) const {
  const Whereabouts where = {region.path, process, places_};
  const auto image = PeFile::open(file);
  if (region.image && !(image && image->is_loaded_in(region))) {
    return std::make_unique<AbsentImage>(
        next_id(), region, image ? std::vector{from_another_build(region.path)} : std::vector<std::string>());
  }
  if (image && image->is_ready_to_run())
    return std::make_unique<PrecompiledModule>(next_id(), image, pdb_search(process, region.path));
  if (image) return std::make_unique<ImageModule>(next_id(), image, where);
  auto elf = open_elf(next_id(), std::move(file), where);
  return elf ? std::move(elf) : std::make_unique<Module>(next_id(), region.path);
}

Module& ModuleSet::open_recorded(const std::string& path, const std::string& build_id) {
  Whereabouts where = {path, nullptr, places_};
  std::vector<std::string> refused;
  if (auto elf = find_elf(next_id(), build_id, where, refused)) return *modules_.emplace_back(std::move(elf));
  if (const auto image = ImageModule::find(build_id, where, refused))
    return *modules_.emplace_back(std::make_unique<ImageModule>(next_id(), image, where));
  for (std::string& file : refused)
    file = build_id.empty() ? file.append(" cannot be told from another build, having no build id")
                            : from_another_build(file);
  return *modules_.emplace_back(std::make_unique<Module>(next_id(), path, std::move(refused)));
}

void ModuleSet::add_debug_file(const std::string& build_id, const std::string& path) {
  places_->by_build_id[build_id] = path;
}

}  // namespace sampler::symbols
