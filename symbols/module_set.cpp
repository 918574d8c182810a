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
  std::erase_if(bundles_, [&](const auto& entry) { return is_unused(entry.first); });
  std::erase_if(modules_, [&](const auto& entry) { return is_unused(entry.first); });
}

PdbSearch ModuleSet::pdb_search(const std::shared_ptr<const attach::Process>& process,
                                const std::string& path) const {
  return {path, [process](const std::string& file) { return process->open_own_file(file); }, places_->folders};
}

Module& ModuleSet::open(const std::shared_ptr<const attach::Process>& process, const attach::Region& region) {
  attach::FileBytes file = process->open_mapped_file(region);
  const std::string identity = identity_of(file, region);
  if (const auto known = by_identity_.find(identity); known != by_identity_.end())
    return part_of(*known->second, process, region);
  if ((!file && region.inode == 0) || is_full()) return *modules_[anonymous_code];

  Module& module = keep(make_module(process, region, std::move(file)));
  if (region.image && region.image->is_kernel) module.set_kind(CodeKind::kernel);
  return part_of(*(by_identity_[identity] = &module), process, region);
}

// A program's file may go on after its own code, with assemblies.
Module& ModuleSet::part_of(Module& whole, const std::shared_ptr<const attach::Process>& process,
                           const attach::Region& region) {
  const auto lies_before = [&](const Segment& code) {
    return code.file_offset + (code.end - code.start) <= region.file_offset;
  };
  if (!region.executable || !whole.is_program() || !std::ranges::all_of(whole.code_segments(), lies_before))
    return whole;
  const Bundle& bundle =
      bundles_.try_emplace(whole.id(), process->open_mapped_file(region), whole.path()).first->second;
  const Bundle::Entry* entry = bundle.entry_at(region.file_offset + (region.end - region.start) / 2);
  if (entry == nullptr || entry->is_packed) return whole;
  const std::string identity = fmt::format("{} in {}", entry->start, whole.id());
  if (const auto known = by_identity_.find(identity); known != by_identity_.end()) return *known->second;
  const auto image = PeFile::open(bundle.open(*entry));
  if (!image || !image->is_ready_to_run() || is_full()) return whole;
  return *(by_identity_[identity] = &keep(std::make_unique<PrecompiledModule>(
               next_id_, image, pdb_search(process, entry->path), entry->start)));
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

Module* ModuleSet::open_unpacked(const std::shared_ptr<const attach::Process>& process, const Module& program,
                                 const std::shared_ptr<const PeFile>& assembly) {
  const std::string path =
      fmt::format("{}{}.dll", program.path().substr(0, program.path().rfind('/') + 1), Assembly(assembly).name());
  const std::string identity = fmt::format("{} in {}", path, program.id());
  if (const auto known = by_identity_.find(identity); known != by_identity_.end()) return known->second;
  if (is_full()) return nullptr;
  return by_identity_[identity] =
             &keep(std::make_unique<PrecompiledModule>(next_id_, assembly, pdb_search(process, path)));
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
