#include "symbols/elf/elf_module.h"

#include "symbols/elf/elf_names.h"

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

bool is_built_by_go(const ElfFile& file) {
  return std::ranges::any_of(file.sections(),
                             [](const ElfSection& section) { return section.name() == ".go.buildinfo"; });
}

ModuleHeaders headers_of(const ElfFile& file) {
  ModuleHeaders headers = {.build_id = file.build_id(), .is_readable = true};
  for (const Elf64_Phdr& segment : file.segments()) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    headers.code_segments.push_back({{segment.p_vaddr, segment.p_vaddr + segment.p_filesz}, segment.p_offset});
  }
  return headers;
}

}  // namespace

ElfModule::ElfModule(ModuleId id, std::shared_ptr<const ElfFile> file, DebugSearch search)
    : Module({id, search.path, headers_of(*file)}),
      file_(std::move(file)),
      search_(std::move(search)),
      is_go_(is_built_by_go(*file_)) {}

// An `ElfFile` unpacks its sections on first use, so two threads cannot share one.
std::shared_ptr<ModuleNames> ElfModule::open_names() const {
  return std::make_shared<ElfNames>(*this, file_->clone(), search_);
}

bool ElfModule::is_program() const {
  return std::ranges::count(file_->segments(), PT_INTERP, &Elf64_Phdr::p_type) > 0;
}

std::optional<AddressRange> ElfModule::exported(std::string_view name) {
  const auto known = exports_.find(name);
  return (known != exports_.end() ? known : exports_.emplace(name, find_export(*file_, name)).first)->second;
}

const FoundFile& ElfModule::debug_file() {
  if (!found_->debug_file) {
    const bool is_whole = has_dwarf(*file_) && file_->section(".symtab") != nullptr;
    found_->debug_file = is_whole ? FoundFile() : search_.find_debug_file(*file_);
  }
  return *found_->debug_file;
}

const std::shared_ptr<const ElfFile>& ElfModule::holder_of(std::string_view section) {
  return file_->section(section) == nullptr && debug_file().file ? debug_file().file : file_;
}

const SymbolTable& ElfModule::symbols() {
  if (!found_->symbols) {
    // MiniDebugInfo: the symbols that are not exported, in a packed ELF file of their own.
    found_->embedded_symbols = ElfFile::open(decompress_xz(file_->contents(".gnu_debugdata")));
    found_->symbols.emplace(std::initializer_list<const ElfFile*>{file_.get(), debug_file().file.get(),
                                                                  found_->embedded_symbols.get()});
  }
  return *found_->symbols;
}

const FdeIndex& ElfModule::eh_frame() {
  if (!eh_frame_) eh_frame_ = index_eh_frame(*file_);
  return *eh_frame_;
}

const FdeIndex& ElfModule::debug_frame() {
  if (!found_->debug_frame)
    found_->debug_frame = FdeIndex::from_scan({holder_of(".debug_frame")->contents(".debug_frame"), 0, false});
  return *found_->debug_frame;
}

const GoTable* ElfModule::go_table() {
  if (!go_table_) go_table_.emplace(is_go_ ? GoTable::open(*file_) : std::nullopt);
  return *go_table_ ? &**go_table_ : nullptr;
}

std::optional<Fde> ElfModule::find_fde(std::uint64_t address) {
  const auto fde = eh_frame().find(address);
  return fde ? fde : debug_frame().find(address);
}

std::optional<FrameRule> ElfModule::frame_rule(std::uint64_t address) {
  if (const auto fde = find_fde(address)) return found_->rows.at(*fde, address);
  return go_table() != nullptr ? go_table()->frame_rule(address) : std::nullopt;
}

std::optional<AddressRange> ElfModule::unwind_range(std::uint64_t address) {
  if (const auto fde = find_fde(address)) return *fde;
  return go_table() != nullptr ? go_table()->symbol(address) : std::nullopt;
}

bool ElfModule::is_stub(std::uint64_t address) const {
  const ElfSection* section = file_->code_section(address);
  return section != nullptr && is_plt(*section);
}

std::optional<Symbol> ElfModule::symbol(std::uint64_t address) {
  if (is_stub(address)) {
    if (!found_->plt) found_->plt = read_plt(*file_, symbols());
    const PltEntry* entry = find_holder(*found_->plt, address);
    return entry != nullptr ? std::optional(Symbol{*entry, entry->name}) : std::nullopt;
  }
  const auto found = table_symbol(address);
  return found || go_table() == nullptr ? found : go_table()->symbol(address);
}

std::optional<Symbol> ElfModule::table_symbol(std::uint64_t address) {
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
  const ElfSection* section = file_->code_section(address);
  if (section == nullptr || is_plt(*section)) return std::nullopt;
  return overlap(overlap(section->addresses(), symbols().gap_around(address)),
                 overlap(eh_frame().gap_around(address), debug_frame().gap_around(address)));
}

bool ElfModule::has_all_symbols() {
  return holder_of(".symtab")->section(".symtab") != nullptr || file_->section(".gnu_debugdata") != nullptr;
}

}  // namespace sampler::symbols
