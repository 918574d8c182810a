#pragma once

#include <set>

#include "symbols/dwarf/isolated_debug_info.h"
#include "symbols/pe/pdb_names.h"
#include "symbols/pe/pe_module.h"

namespace sampler::symbols {

// A native program or library of Windows. It is named by its DWARF and COFF symbols, its PDB, or its exports.
class ImageModule final : public PeModule {
 public:
  ImageModule(ModuleId id, const std::shared_ptr<const PeFile>& file, Whereabouts where)
      : PeModule(id, where.path, file), where_(std::move(where)), own_file_(file) {}

  // The same build, at that path or in a debug folder; the one with DWARF first. Null if there is none.
  static std::shared_ptr<const PeFile> find(const std::string& build_id, Whereabouts& where,
                                            std::vector<std::string>& refused);

  std::string build_id() const override { return file().build_id(); }
  bool is_for_windows() const override { return true; }
  std::optional<Symbol> symbol(std::uint64_t address) override;

  std::vector<std::vector<SourceFrame>> source_frames(std::span<const std::uint64_t> addresses) override;
  Detail detail() override;
  std::vector<std::string> problems() override { return {problems_.begin(), problems_.end()}; }

 private:
  const std::shared_ptr<const PeFile>& debug_file();
  const std::vector<Symbol>& coff_symbols();
  PdbNames* pdb();
  std::vector<std::vector<SourceFrame>> ask_dwarf(std::span<const std::uint64_t> addresses);
  std::vector<SourceFrame> exported_frame(std::uint64_t address);

  Whereabouts where_;
  std::shared_ptr<const PeFile> own_file_;
  std::shared_ptr<const PeFile> debug_file_;
  std::optional<std::vector<Symbol>> coff_symbols_;
  std::optional<std::vector<Symbol>> exports_;
  std::optional<std::unique_ptr<PdbNames>> pdb_;
  std::optional<IsolatedDebugInfo> dwarf_;
  bool dwarf_failed_ = false;
  std::set<std::string> problems_;
};

// An image that a trace tells of, and that is not on this machine.
class AbsentImage final : public Module {
 public:
  AbsentImage(ModuleId id, const attach::Region& region, std::vector<std::string> problems)
      : Module(id, region.path, std::move(problems)),
        build_id_(region.image->build_id),
        size_(region.end - region.start) {}

  std::string build_id() const override { return build_id_; }
  std::vector<Segment> code_segments() const override { return {{{0, size_}}}; }
  bool is_for_windows() const override { return true; }

 private:
  std::string build_id_;
  std::uint64_t size_;
};

}  // namespace sampler::symbols
