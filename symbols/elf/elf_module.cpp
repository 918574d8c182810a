#include "symbols/elf/elf_module.h"

#include <fmt/core.h>

#include <future>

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

// In a distribution's debug files, this takes longer than all the rest of naming.
void unpack_together(const ElfFile& file) {
  auto others = std::async(std::launch::async | std::launch::deferred, [&] {
    for (const char* name : {".debug_abbrev", ".debug_line", ".debug_str", ".debug_rnglists"}) file.contents(name);
  });
  file.contents(".debug_info");
  others.get();
}

bool is_built_by_go(const ElfFile& file) {
  return std::ranges::any_of(file.sections(),
                             [](const ElfSection& section) { return section.name() == ".go.buildinfo"; });
}

}  // namespace

ElfModule::ElfModule(ModuleId id, std::shared_ptr<const ElfFile> file, DebugSearch search)
    : Module(id, search.path), file_(std::move(file)), search_(std::move(search)), is_go_(is_built_by_go(*file_)) {}

std::vector<Segment> ElfModule::code_segments() const {
  std::vector<Segment> segments;
  for (const Elf64_Phdr& segment : file_->segments()) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    segments.push_back({{segment.p_vaddr, segment.p_vaddr + segment.p_filesz}, segment.p_offset});
  }
  return segments;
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
    const bool is_whole = file_->section(".debug_info") != nullptr && file_->section(".symtab") != nullptr;
    found_->debug_file = is_whole ? FoundFile() : search_.find_debug_file(*file_);
  }
  return *found_->debug_file;
}

const FoundFile& ElfModule::shared_file() {
  const auto& holder = holder_of(".debug_info");
  if (!found_->shared_file)
    found_->shared_file = search_.find_shared_file(*holder, holder == file_ ? path() : debug_file().path);
  return *found_->shared_file;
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
  if (const auto fde = find_fde(address)) return frame_rule_at(*fde, address);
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

IsolatedDebugInfo* ElfModule::debug_info() {
  if (holder_of(".debug_info")->section(".debug_info") == nullptr) return nullptr;
  if (!found_->debug_info) {
    found_->debug_info.emplace([main = holder_of(".debug_info"), shared = shared_file().file, search = search_] {
      unpack_together(*main);
      return DwarfFiles{dwarf_sections(main), shared ? dwarf_sections(shared) : DwarfSections(),
                        [search](std::string_view name, std::string_view folder) {
                          return search.find_split_files(name, folder);
                        }};
    });
    // Every answer needs the symbols too.
    found_->debug_info->warm_up();
    symbols();
  }
  return &*found_->debug_info;
}

std::vector<std::vector<SourceFrame>> ElfModule::source_frames(std::span<const std::uint64_t> addresses) {
  auto answer = debug_info() != nullptr ? debug_info()->frames_at(addresses) : std::nullopt;
  auto frames = answer ? std::move(answer->frames) : std::vector<std::vector<SourceFrame>>(addresses.size());
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    if (frames[index].empty() && go_table() != nullptr) frames[index] = go_table()->source_frames(addresses[index]);
  }
  return frames;
}

std::vector<SourceFrame> ElfModule::find_functions(const SymbolTable::Entry& entry) {
  constexpr std::uint64_t largest_searched = 64U << 20;
  const ElfSection* section = holder_of(".debug_info")->section(".debug_info");
  const bool can_search = section != nullptr && section->size() <= largest_searched;
  if (!found_->linker) found_->linker = linker_of(*file_, debug_file().file.get());
  std::vector<SourceFrame> functions =
      without_aliases(symbols().names_of(entry), *found_->linker, [&](const std::vector<std::string>& names) {
        // The search reads every unit, in vain for code that was compiled without -g.
        const auto here = can_search ? debug_info()->frames_at({&entry.start, 1}) : std::nullopt;
        return here && !here->frames.front().empty() ? debug_info()->defined_among(names) : std::set<std::string>();
      });
  if (can_search && found_->linker == Linker::gold) {
    std::vector<SourceFrame> defined = debug_info()->functions_starting_at(entry.start);
    if (defined.size() > functions.size()) return defined;
  }
  return functions;
}

std::span<const SourceFrame> ElfModule::functions_at(std::uint64_t address) {
  const SymbolTable::Entry* entry = symbols().find(address);
  if (entry == nullptr) return {};
  const auto [known, is_new] = found_->merged.try_emplace(entry->start);
  if (is_new) {
    if (auto functions = find_functions(*entry); functions.size() > 1) known->second = std::move(functions);
  }
  return known->second;
}

std::optional<CallSite> ElfModule::call_at(std::uint64_t address) {
  const auto [entry, is_new] = found_->calls.try_emplace(address);
  if (is_new && debug_info() != nullptr) entry->second = debug_info()->call_at(address);
  return entry->second;
}

Module::Detail ElfModule::detail() {
  if (holder_of(".debug_info")->section(".debug_info") != nullptr || go_table() != nullptr) return Detail::lines;
  const bool has_all =
      holder_of(".symtab")->section(".symtab") != nullptr || file_->section(".gnu_debugdata") != nullptr;
  return has_all ? Detail::functions : Detail::exported_functions;
}

std::string ElfModule::missing_build_id() {
  if (holder_of(".debug_info")->section(".debug_info") == nullptr) return build_id();
  return shared_file().file ? "" : shared_build_id(*holder_of(".debug_info"));
}

std::vector<std::string> ElfModule::problems() {
  std::vector<std::string> found = found_->debug_info ? found_->debug_info->problems() : std::vector<std::string>();
  for (const std::string& refused : debug_file().refused) found.push_back(from_another_build(refused));
  const ElfFile& holder = *holder_of(".debug_info");
  // Debian leaves the link in a stripped file too.
  if (holder.section(".debug_info") != nullptr && !shared_build_id(holder).empty() && !shared_file().file) {
    for (const std::string& refused : shared_file().refused) found.push_back(from_another_build(refused));
    found.push_back(fmt::format("{} was not found, so inlined calls lack names; pass --debug-dir with its folder",
                                text_at(holder.contents(".gnu_debugaltlink"), 0)));
  }
  for (const ElfSection& section : holder.sections()) {
    if (section.is_too_large())
      found.push_back(
          fmt::format("{} would unpack to {} MB, which is past the limit", section.name(), section.size() >> 20));
  }
  return found;
}

}  // namespace sampler::symbols
