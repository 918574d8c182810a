#include "symbols/elf/elf_module.h"

#include "symbols/dwarf/frame_rules.h"

namespace sampler::symbols {
namespace {

AddressRange overlap(AddressRange a, AddressRange b) {
  return {std::max(a.start, b.start), std::min(a.end, b.end)};
}

FdeIndex index_eh_frame(const ElfFile& file) {
  const auto header = std::ranges::find(file.segments(), PT_GNU_EH_FRAME, &Elf64_Phdr::p_type);
  if (header != file.segments().end()) {
    auto index =
        FdeIndex::from_header(header->p_vaddr, [&](std::uint64_t address) { return file.loaded_at(address); });
    if (index) return std::move(*index);
  }
  // `gcc -static` makes no header.
  const ElfSection* section = file.section(".eh_frame");
  return section != nullptr ? FdeIndex::from_scan({section->contents(), section->addresses().start, true})
                            : FdeIndex();
}

}  // namespace

ElfModule::ElfModule(ModuleId id, std::string path, std::unique_ptr<ElfFile> file, DebugSearch search)
    : Module(id, std::move(path)),
      file_(std::move(file)),
      search_(std::move(search)),
      is_go_(file_->section(".go.buildinfo") != nullptr || file_->section(".gopclntab") != nullptr) {}

std::vector<Segment> ElfModule::code_segments() const {
  std::vector<Segment> segments;
  for (const Elf64_Phdr& segment : file_->segments()) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    segments.push_back({{segment.p_vaddr, segment.p_vaddr + segment.p_filesz}, segment.p_offset});
  }
  return segments;
}

const DebugFile& ElfModule::debug_file() {
  if (!debug_file_) {
    const bool is_whole = file_->section(".debug_info") != nullptr && file_->section(".symtab") != nullptr;
    debug_file_ = is_whole ? DebugFile() : find_debug_file(*file_, path(), search_);
  }
  return *debug_file_;
}

const ElfFile& ElfModule::holder_of(std::string_view section) {
  return file_->section(section) == nullptr && debug_file().file ? *debug_file().file : *file_;
}

const SymbolTable& ElfModule::symbols() {
  if (!symbols_) symbols_.emplace(*file_, debug_file().file.get());
  return *symbols_;
}

const FdeIndex& ElfModule::eh_frame() {
  if (!eh_frame_) eh_frame_ = index_eh_frame(*file_);
  return *eh_frame_;
}

const FdeIndex& ElfModule::debug_frame() {
  if (!debug_frame_)
    debug_frame_ = FdeIndex::from_scan({holder_of(".debug_frame").contents(".debug_frame"), 0, false});
  return *debug_frame_;
}

std::optional<Fde> ElfModule::find_fde(std::uint64_t address) {
  const auto fde = eh_frame().find(address);
  return fde ? fde : debug_frame().find(address);
}

std::optional<FrameRule> ElfModule::frame_rule(std::uint64_t address) {
  const auto fde = find_fde(address);
  return fde ? frame_rule_at(*fde, address) : std::nullopt;
}

std::optional<AddressRange> ElfModule::unwind_range(std::uint64_t address) {
  const auto fde = find_fde(address);
  return fde ? std::optional<AddressRange>(*fde) : std::nullopt;
}

const ElfSection* ElfModule::code_section(std::uint64_t address) const {
  const auto found = std::ranges::find_if(file_->sections(), [&](const ElfSection& section) {
    return section.is_code() && section.addresses().contains(address);
  });
  return found != file_->sections().end() ? &*found : nullptr;
}

std::optional<Symbol> ElfModule::plt_symbol(std::uint64_t address) {
  if (!plt_) plt_ = read_plt(*file_, symbols());
  const PltEntry* entry = find_holder(*plt_, address);
  return entry != nullptr ? std::optional(Symbol{*entry, entry->name}) : std::nullopt;
}

std::optional<Symbol> ElfModule::symbol(std::uint64_t address) {
  if (const ElfSection* section = code_section(address); section != nullptr && is_plt(*section))
    return plt_symbol(address);
  const SymbolTable::Entry* entry = symbols().find(address);
  if (entry == nullptr) return std::nullopt;
  if (entry->has_size) return *entry;

  // A symbol with no size does not reach into another function that the unwind tables know.
  const auto function = unwind_range(address);
  const AddressRange extent =
      function ? *function : overlap(eh_frame().gap_around(address), debug_frame().gap_around(address));
  if (!extent.contains(entry->start)) return std::nullopt;
  return Symbol{overlap(*entry, extent), entry->name};
}

std::optional<AddressRange> ElfModule::uncharted_range(std::uint64_t address) {
  const ElfSection* section = code_section(address);
  if (section == nullptr || is_plt(*section)) return std::nullopt;
  return overlap(overlap(section->addresses(), symbols().gap_around(address)),
                 overlap(eh_frame().gap_around(address), debug_frame().gap_around(address)));
}

std::vector<SourceFrame> ElfModule::source_frames(std::uint64_t address) {
  if (!debug_info_) {
    if (!has_debug_info()) return {};
    std::vector<DwarfSection> sections;
    for (const ElfSection& section : holder_of(".debug_info").sections()) {
      sections.push_back({section.name(), 0, section.size(), [&section] { return section.contents(); }});
    }
    debug_info_ = std::make_unique<DebugInfo>(std::move(sections));
  }
  return debug_info_->frames_at(address);
}

}  // namespace sampler::symbols
