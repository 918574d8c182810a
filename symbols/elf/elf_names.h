#pragma once

#include <map>
#include <memory>
#include <optional>

#include "symbols/dwarf/isolated_debug_info.h"
#include "symbols/elf/aliases.h"
#include "symbols/elf/elf_module.h"
#include "symbols/module_names.h"

namespace sampler::symbols {

// Names an ELF file's code from its DWARF, or from Go's own table.
class ElfNames final : public ModuleNames {
 public:
  ElfNames(const ModuleIdentity& identity, std::shared_ptr<const ElfFile> file, DebugSearch search)
      : ModuleNames(identity), elf_(identity.id(), std::move(file), std::move(search)) {}

  Module& tables() override { return elf_; }
  std::vector<std::vector<SourceFrame>> source_frames(std::span<const std::uint64_t> addresses) override;
  std::span<const SourceFrame> functions_at(std::uint64_t address) override;
  std::optional<CallSite> call_at(std::uint64_t address) override;
  bool is_written_over() override { return elf_.file()->source().is_written_over(); }
  void read_ahead() override;
  Detail detail() override;
  std::vector<std::string> problems() override;
  std::string missing_build_id() override;
  void look_again() override;

 private:
  // All that depends on which debug files are at hand.
  struct Found {
    std::optional<FoundFile> shared_file;
    std::optional<IsolatedDebugInfo> debug_info;
    std::optional<Linker> linker;
    std::map<std::uint64_t, std::vector<SourceFrame>> merged;  // by their start
    std::map<std::uint64_t, std::optional<CallSite>> calls;
  };

  const ElfFile& dwarf_file() { return *elf_.holder_of(".debug_info"); }
  const FoundFile& shared_file();
  IsolatedDebugInfo* debug_info();
  HelperMessage find_files(std::string_view wish);
  std::vector<SourceFrame> find_functions(const SymbolTable::Entry& entry);

  ElfModule elf_;
  std::unique_ptr<Found> found_ = std::make_unique<Found>();
};

}  // namespace sampler::symbols
