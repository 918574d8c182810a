#pragma once

#include <map>
#include <memory>
#include <optional>

#include "symbols/dwarf/fde_index.h"
#include "symbols/dwarf/frame_rules.h"
#include "symbols/elf/debug_files.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/symbol_table.h"
#include "symbols/go/go_table.h"
#include "symbols/module.h"

namespace sampler::symbols {

class ElfModule final : public Module {
 public:
  ElfModule(ModuleId id, std::shared_ptr<const ElfFile> file, DebugSearch search);

  std::uint64_t entry_point() const override { return file_->entry_point(); }
  bool is_go() const override { return is_go_; }
  bool is_program() const override;
  std::optional<AddressRange> exported(std::string_view name) override;
  Variables variables(std::string_view prefix) const override { return find_variables(*file_, prefix); }
  attach::Bytes section(std::string_view name) const override { return file_->contents(name); }
  std::uint64_t section_address(std::string_view name) const override {
    const ElfSection* found = file_->section(name);
    return found != nullptr ? found->addresses().start : 0;
  }
  attach::Bytes code_at(std::uint64_t address) const override { return file_->loaded_at(address); }

  std::optional<FrameRule> frame_rule(std::uint64_t address) override;
  std::optional<AddressRange> unwind_range(std::uint64_t address) override;
  std::optional<Symbol> symbol(std::uint64_t address) override;
  bool has_all_symbols() override;
  std::optional<AddressRange> uncharted_range(std::uint64_t address) override;
  bool is_stub(std::uint64_t address) const override;

  const std::shared_ptr<const ElfFile>& file() const { return file_; }
  const DebugSearch& search() const { return search_; }
  const FoundFile& debug_file();
  // The file itself, unless only its debug file has that section.
  const std::shared_ptr<const ElfFile>& holder_of(std::string_view section);
  const SymbolTable& symbols();
  const GoTable* go_table();
  // Forgets which debug file was found.
  void look_again() { found_ = std::make_unique<Found>(); }

 private:
  // All that depends on which debug file is at hand.
  struct Found {
    std::optional<FoundFile> debug_file;
    std::unique_ptr<ElfFile> embedded_symbols;
    std::optional<SymbolTable> symbols;
    std::optional<std::vector<PltEntry>> plt;
    std::optional<FdeIndex> debug_frame;
    FrameRows rows;
  };

  std::shared_ptr<ModuleNames> open_names() const override;
  const FdeIndex& eh_frame();
  const FdeIndex& debug_frame();
  std::optional<Fde> find_fde(std::uint64_t address);
  std::optional<Symbol> table_symbol(std::uint64_t address);

  std::shared_ptr<const ElfFile> file_;
  DebugSearch search_;
  bool is_go_;
  std::map<std::string, std::optional<AddressRange>, std::less<>> exports_;  // those that were asked for
  std::optional<FdeIndex> eh_frame_;
  std::optional<std::optional<GoTable>> go_table_;
  std::unique_ptr<Found> found_ = std::make_unique<Found>();
};

}  // namespace sampler::symbols
