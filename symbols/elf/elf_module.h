#pragma once

#include <memory>
#include <optional>

#include "symbols/dwarf/debug_info.h"
#include "symbols/dwarf/fde_index.h"
#include "symbols/elf/debug_files.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/symbol_table.h"
#include "symbols/module.h"

namespace sampler::symbols {

class ElfModule final : public Module {
 public:
  ElfModule(ModuleId id, std::string path, std::unique_ptr<ElfFile> file, DebugSearch search);

  bool is_readable() const override { return true; }
  std::string build_id() const override { return file_->build_id(); }
  std::vector<Segment> code_segments() const override;
  std::uint64_t entry_point() const override { return file_->entry_point(); }
  bool is_go() const override { return is_go_; }
  attach::Bytes code_at(std::uint64_t address) const override { return file_->loaded_at(address); }

  std::optional<FrameRule> frame_rule(std::uint64_t address) override;
  std::optional<AddressRange> unwind_range(std::uint64_t address) override;
  std::optional<Symbol> symbol(std::uint64_t address) override;
  std::optional<AddressRange> uncharted_range(std::uint64_t address) override;

  std::vector<SourceFrame> source_frames(std::uint64_t address) override;
  bool has_debug_info() override { return holder_of(".debug_info").section(".debug_info") != nullptr; }
  std::vector<std::string> refused_debug_files() override { return debug_file().refused; }

 private:
  const DebugFile& debug_file();
  const ElfFile& holder_of(std::string_view section);
  const SymbolTable& symbols();
  const FdeIndex& eh_frame();
  const FdeIndex& debug_frame();
  std::optional<Fde> find_fde(std::uint64_t address);
  const ElfSection* code_section(std::uint64_t address) const;
  std::optional<Symbol> plt_symbol(std::uint64_t address);

  std::unique_ptr<ElfFile> file_;
  DebugSearch search_;
  bool is_go_;
  std::optional<DebugFile> debug_file_;
  std::optional<SymbolTable> symbols_;
  std::optional<std::vector<PltEntry>> plt_;
  std::optional<FdeIndex> eh_frame_;
  std::optional<FdeIndex> debug_frame_;
  std::unique_ptr<DebugInfo> debug_info_;
};

}  // namespace sampler::symbols
