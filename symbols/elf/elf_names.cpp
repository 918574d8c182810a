#include "symbols/elf/elf_names.h"

#include <fmt/core.h>

#include <future>

namespace sampler::symbols {
namespace {

// In a distribution's debug files, this takes longer than all the rest of naming.
void unpack_together(const ElfFile& file) {
  auto others = std::async(std::launch::async | std::launch::deferred, [&] {
    for (const char* name : {".debug_abbrev", ".debug_line", ".debug_str", ".debug_rnglists"}) file.contents(name);
  });
  file.contents(".debug_info");
  others.get();
}

// In a helper's messages each name ends with a zero.
std::string_view take_name(std::string_view& names) {
  const std::string_view name = names.substr(0, names.find('\0'));
  names.remove_prefix(std::min(name.size() + 1, names.size()));
  return name;
}

DwarfSections sections_to_read(const attach::FileBytes& file) {
  const std::shared_ptr<const ElfFile> elf = ElfFile::open(file);
  return elf ? dwarf_sections(elf) : DwarfSections();
}

// `files` are the one with the DWARF, and then any that `dwz` has made of it.
HelperService read_elf_dwarf(const std::vector<attach::FileBytes>& files, const FileFinder& find) {
  const std::shared_ptr<const ElfFile> main = ElfFile::open(files.at(0));
  if (main) unpack_together(*main);
  const auto find_split = [find](std::string_view name, std::string_view folder) {
    const HelperMessage found = find(std::string(name).append(1, '\0').append(folder));
    std::string_view paths = found.text;
    std::vector<SplitFile> split;
    split.reserve(found.files.size());
    for (const attach::FileBytes& file : found.files)
      split.push_back({std::string(take_name(paths)), sections_to_read(file)});
    return split;
  };
  return serve_debug_info({main ? dwarf_sections(main) : DwarfSections(),
                           files.size() > 1 ? sections_to_read(files[1]) : DwarfSections(), find_split});
}

const HelperProgram elf_dwarf_reader("elf-dwarf", read_elf_dwarf);

}  // namespace

const FoundFile& ElfNames::shared_file() {
  if (!found_->shared_file) {
    const bool is_own = &dwarf_file() == elf_.file().get();
    found_->shared_file = elf_.search().find_shared_file(dwarf_file(), is_own ? path() : elf_.debug_file().path);
  }
  return *found_->shared_file;
}

HelperMessage ElfNames::find_files(std::string_view wish) {
  const std::string_view name = take_name(wish);
  HelperMessage found;
  for (const FoundFile& split : elf_.search().find_split_files(name, wish)) {
    found.text.append(split.path).push_back('\0');
    found.files.push_back(split.file->source());
  }
  return found;
}

void ElfNames::read_ahead() {
  if (found_->debug_info || !has_dwarf(dwarf_file())) return;
  std::vector<attach::FileBytes> files = {dwarf_file().source()};
  if (shared_file().file) files.push_back(shared_file().file->source());
  found_->debug_info.emplace(elf_dwarf_reader, std::move(files),
                             [this](std::string_view wish) { return find_files(wish); });
  found_->debug_info->warm_up();
}

IsolatedDebugInfo* ElfNames::debug_info() {
  read_ahead();
  if (!found_->debug_info) return nullptr;
  // Every answer needs the symbols too, and they can be read while the helper starts.
  elf_.symbols();
  return &*found_->debug_info;
}

std::vector<std::vector<SourceFrame>> ElfNames::source_frames(std::span<const std::uint64_t> addresses) {
  auto answer = debug_info() != nullptr ? debug_info()->frames_at(addresses) : std::nullopt;
  auto frames = answer ? std::move(answer->frames) : std::vector<std::vector<SourceFrame>>(addresses.size());
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    if (frames[index].empty() && elf_.go_table() != nullptr)
      frames[index] = elf_.go_table()->source_frames(addresses[index]);
  }
  return frames;
}

std::vector<SourceFrame> ElfNames::find_functions(const SymbolTable::Entry& entry) {
  constexpr std::uint64_t largest_searched = 64U << 20;
  const ElfSection* section = dwarf_file().section(".debug_info");
  const bool can_search = section != nullptr && section->size() <= largest_searched;
  if (!found_->linker) found_->linker = linker_of(*elf_.file(), elf_.debug_file().file.get());
  std::vector<SourceFrame> functions =
      without_aliases(elf_.symbols().names_of(entry), *found_->linker, [&](const std::vector<std::string>& names) {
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

std::span<const SourceFrame> ElfNames::functions_at(std::uint64_t address) {
  const SymbolTable::Entry* entry = elf_.symbols().find(address);
  if (entry == nullptr) return {};
  const auto [known, is_new] = found_->merged.try_emplace(entry->start);
  if (is_new) {
    if (auto functions = find_functions(*entry); functions.size() > 1) known->second = std::move(functions);
  }
  return known->second;
}

std::optional<CallSite> ElfNames::call_at(std::uint64_t address) {
  const auto [entry, is_new] = found_->calls.try_emplace(address);
  if (is_new && debug_info() != nullptr) entry->second = debug_info()->call_at(address);
  return entry->second;
}

ModuleNames::Detail ElfNames::detail() {
  if (has_dwarf(dwarf_file()) || elf_.go_table() != nullptr) return Detail::lines;
  return elf_.has_all_symbols() ? Detail::functions : Detail::exported_functions;
}

std::string ElfNames::missing_build_id() {
  if (!has_dwarf(dwarf_file())) return build_id();
  return shared_file().file ? "" : shared_build_id(dwarf_file());
}

void ElfNames::look_again() {
  found_ = std::make_unique<Found>();
  elf_.look_again();
}

std::vector<std::string> ElfNames::problems() {
  std::vector<std::string> found = found_->debug_info ? found_->debug_info->problems() : std::vector<std::string>();
  for (const std::string& refused : elf_.debug_file().refused) found.push_back(from_another_build(refused));
  const ElfFile& holder = dwarf_file();
  // Debian leaves the link in a stripped file too.
  if (has_dwarf(holder) && !shared_build_id(holder).empty() && !shared_file().file) {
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
