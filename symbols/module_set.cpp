#include "symbols/module_set.h"

#include <fmt/core.h>

#include "symbols/clr/precompiled_module.h"
#include "symbols/elf/open.h"
#include "symbols/jit/jit_module.h"
#include "symbols/pe/native_pe_module.h"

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
  keep(std::make_unique<Module>(ModuleIdentity(anonymous_code, "")));
  auto jit = std::make_unique<JitModule>();
  jit_ = jit.get();
  keep(std::move(jit));
}

Module& ModuleSet::keep(std::unique_ptr<Module> module) { return *(modules_[next_id_++] = std::move(module)); }

void ModuleSet::forget_all_but(const std::unordered_set<ModuleId>& kept) {
  const auto is_unused = [&](ModuleId id) { return id > jit_code && !kept.contains(id); };
  std::erase_if(by_identity_, [&](const auto& entry) { return is_unused(entry.second->id()); });
  std::erase_if(modules_, [&](const auto& entry) { return is_unused(entry.first); });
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

  Module& module = keep(make_module(process, region, std::move(file)));
  if (region.image && region.image->is_kernel) module.set_kind(CodeKind::kernel);
  return *(by_identity_[identity] = &module);
}

std::unique_ptr<Module> ModuleSet::make_module(const std::shared_ptr<const attach::Process>& process,
                                               const attach::Region& region, attach::FileBytes file) const {
  const ModuleLocation where = {region.path, process, places_};
  const auto image = PeFile::open(file);
  if (region.image && !(image && image->is_loaded_in(region))) {
    // A trace tells of it, and it is not on this machine.
    const ModuleHeaders headers = {region.image->build_id, {{{0, region.end - region.start}}}, false, true};
    return std::make_unique<Module>(
        ModuleIdentity(next_id_, region.path, headers),
        image ? std::vector{from_another_build(region.path)} : std::vector<std::string>());
  }
  if (image && image->is_ready_to_run())
    return std::make_unique<PrecompiledModule>(next_id_, image, pdb_search(process, region.path));
  if (image) return std::make_unique<NativePeModule>(next_id_, image, where);
  auto elf = open_elf(next_id_, std::move(file), where);
  return elf ? std::move(elf) : std::make_unique<Module>(ModuleIdentity(next_id_, region.path));
}

Module& ModuleSet::open_recorded(const std::string& path, const std::string& build_id) {
  ModuleLocation where = {path, nullptr, places_};
  std::vector<std::string> refused;
  if (auto elf = find_elf(next_id_, build_id, where, refused)) return keep(std::move(elf));
  if (const auto image = NativePeModule::find(build_id, where, refused))
    return keep(std::make_unique<NativePeModule>(next_id_, image, where));
  for (std::string& file : refused)
    file = build_id.empty() ? file.append(" cannot be told from another build, having no build id")
                            : from_another_build(file);
  return keep(std::make_unique<Module>(ModuleIdentity(next_id_, path), std::move(refused)));
}

void ModuleSet::add_debug_file(const std::string& build_id, const std::string& path) {
  places_->by_build_id[build_id] = path;
}

}  // namespace sampler::symbols
