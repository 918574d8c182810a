#pragma once

#include <set>

#include "symbols/dwarf/isolated_debug_info.h"
#include "symbols/module_names.h"
#include "symbols/pe/native_pe_module.h"
#include "symbols/pe/pdb_names.h"

namespace sampler::symbols {

// Names native Windows code by its DWARF, its PDB, or its exports.
class ImageNames final : public ModuleNames {
 public:
  ImageNames(const ModuleIdentity& identity, const std::shared_ptr<const PeFile>& file, ModuleLocation where)
      : ModuleNames(identity), image_(identity.id(), file, std::move(where)) {}

  Module& tables() override { return image_; }
  std::vector<std::vector<SourceFrame>> source_frames(std::span<const std::uint64_t> addresses) override;
  Detail detail() override;
  std::vector<std::string> problems() override { return {problems_.begin(), problems_.end()}; }

 private:
  PdbNames* pdb();
  std::vector<std::vector<SourceFrame>> ask_dwarf(std::span<const std::uint64_t> addresses);
  std::vector<SourceFrame> exported_frame(std::uint64_t address);

  NativePeModule image_;
  std::optional<std::vector<Symbol>> exports_;
  std::optional<std::unique_ptr<PdbNames>> pdb_;
  std::optional<IsolatedDebugInfo> dwarf_;
  bool dwarf_failed_ = false;
  std::set<std::string> problems_;
};

}  // namespace sampler::symbols
