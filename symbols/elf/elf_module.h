#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "symbols/dwarf/fde_index.h"
#include "symbols/dwarf/isolated_debug_info.h"
#include "symbols/elf/aliases.h"
#include "symbols/elf/debug_files.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/symbol_table.h"
#include "symbols/go/go_table.h"
#include "symbols/module.h"
#include "symbols/shared_code.h"

namespace sampler::symbols {

class ElfModule final : public Module, public MergedFunctions {
 public:
  ElfModule(ModuleId id, std::shared_ptr<const ElfFile> file, DebugSearch search);

  bool is_readable() const override { return true; }
  std::string build_id() const override { return file_->build_id(); }
  std::vector<Segment> code_segments() const override;
  std::uint64_t entry_point() const override { return file_->entry_point(); }
  bool is_go() const override { return is_go_; }
  bool is_program() const override;
  std::optional<AddressRange> exported(std::string_view name) override;
  Variables variables(std::string_view prefix) const override { return find_variables(*file_, prefix); }
  attach::Bytes section(std::string_view name) const override { return file_->contents(name); }
  attach::Bytes code_at(std::uint64_t address) const override { return file_->loaded_at(address); }

  std::optional<FrameRule> frame_rule(std::uint64_t address) override;
  std::optional<AddressRange> unwind_range(std::uint64_t address) override;
  std::optional<Symbol> symbol(std::uint64_t address) override;
  std::optional<AddressRange> uncharted_range(std::uint64_t address) override;
  bool is_stub(std::uint64_t address) const override;

  std::vector<std::vector<SourceFrame>> source_frames(std::span<const std::uint64_t> addresses) override;
  std::span<const SourceFrame> functions_at(std::uint64_t address) override;
  std::optional<CallSite> call_at(std::uint64_t address) override;
  Detail detail() override;
  std::vector<std::string> problems() override;
  std::string missing_build_id() override;
  void look_again() override { found_ = std::make_unique<Found>(); }

 private:
  // All that depends on which debug files are at hand.
  struct Found {
    std::optional<FoundFile> debug_file;
    std::optional<FoundFile> shared_file;
    std::unique_ptr<ElfFile> embedded_symbols;
    std::optional<SymbolTable> symbols;
    std::optional<std::vector<PltEntry>> plt;
    std::optional<FdeIndex> debug_frame;
    std::optional<IsolatedDebugInfo> debug_info;

    std::optional<Linker> linker;
    std::map<std::uint64_t, std::vector<SourceFrame>> merged;  // by their start
    std::map<std::uint64_t, std::optional<CallSite>> calls;
  };

  const FoundFile& debug_file();
  const FoundFile& shared_file();
  const std::shared_ptr<const ElfFile>& holder_of(std::string_view section);
  const SymbolTable& symbols();
  const FdeIndex& eh_frame();
  const FdeIndex& debug_frame();
  const GoTable* go_table();
  std::optional<Fde> find_fde(std::uint64_t address);
  std::optional<Symbol> table_symbol(std::uint64_t address);
  IsolatedDebugInfo* debug_info();
  std::vector<SourceFrame> find_functions(const SymbolTable::Entry& entry);

  std::shared_ptr<const ElfFile> file_;
  DebugSearch search_;
  bool is_go_;
  std::map<std::string, std::optional<AddressRange>, std::less<>> exports_;  // those that were asked for
  std::optional<FdeIndex> eh_frame_;
  std::optional<std::optional<GoTable>> go_table_;
  std::unique_ptr<Found> found_ = std::make_unique<Found>();
};

}  // namespace sampler::symbols
