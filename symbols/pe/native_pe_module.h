#pragma once

#include "symbols/debug_places.h"
#include "symbols/pe/pe_module.h"

namespace sampler::symbols {

// A native program or library of Windows.
class NativePeModule final : public PeModule {
 public:
  NativePeModule(ModuleId id, const std::shared_ptr<const PeFile>& file, ModuleLocation where);

  // The same build, at that path or in a debug folder; the one with DWARF first. Null if there is none.
  static std::shared_ptr<const PeFile> find(const std::string& build_id, ModuleLocation& where,
                                            std::vector<std::string>& refused);

  std::optional<Symbol> symbol(std::uint64_t address) override;
  bool has_all_symbols() override { return !coff_symbols().empty(); }

  const ModuleLocation& location() const { return where_; }
  // The file itself, unless only a copy in a debug folder has DWARF.
  const std::shared_ptr<const PeFile>& debug_file();

 private:
  std::shared_ptr<ModuleNames> open_names() const override;
  const std::vector<Symbol>& coff_symbols();

  ModuleLocation where_;
  std::shared_ptr<const PeFile> debug_file_;
  std::optional<std::vector<Symbol>> coff_symbols_;
};

}  // namespace sampler::symbols
