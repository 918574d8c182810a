#include "symbols/pe/image_module.h"

#include <fmt/core.h>

#include "attach/paths.h"
#include "symbols/demangle.h"
#include "symbols/pe/pe_symbols.h"

namespace sampler::symbols {
namespace {

bool has_dwarf(const PeFile& file) {
  return std::ranges::count(file.sections(), ".debug_info", &PeFile::Section::name) > 0;
}

DwarfSections dwarf_sections(const std::shared_ptr<const PeFile>& file) {
  DwarfSections sections;
  for (const PeFile::Section& section : file->sections()) {
    const Bytes contents = file->loaded_at(section.start);
    if (section.name.starts_with(".debug_"))
      sections.push_back({std::string(section.name), 0, contents.size(), [file, contents] { return contents; }});
  }
  return sections;
}

// A leaf has no entry in the unwind tables, so only its bytes can show that it has ended: a return, then padding.
bool may_be_one_leaf(Bytes code) {
  constexpr std::size_t longest_leaf = 256;
  const auto ends_function = [](std::uint8_t byte, std::uint8_t next) {
    return (byte == 0xc3 && next != 0xcd && next != 0xeb) || (byte == 0xcc && next == 0xcc);
  };
  return code.size() <= longest_leaf && std::adjacent_find(code.begin(), code.end(), ends_function) == code.end();
}

}  // namespace

std::shared_ptr<const PeFile> ImageModule::find(const std::string& build_id, Whereabouts& where,
                                                std::vector<std::string>& refused) {
  std::vector<std::string> paths;
  for (const std::string& folder : where.places->folders)
    paths.push_back(fmt::format("{}/{}", folder, attach::file_name_of(where.path)));
  if (attach::is_on_a_drive(where.path)) paths.push_back(where.path);
  std::shared_ptr<const PeFile> found;
  for (const std::string& path : paths) {
    const auto file = PeFile::open(attach::open_file(path));
    const bool is_same_build = file && !build_id.empty() && file->build_id() == build_id;
    if (file && !is_same_build) refused.push_back(path);
    if (!is_same_build || (found && (has_dwarf(*found) || !has_dwarf(*file)))) continue;
    found = file;
    where.path = path;
  }
  return found;
}

const std::shared_ptr<const PeFile>& ImageModule::debug_file() {
  if (debug_file_) return debug_file_;
  Whereabouts where = where_;
  std::vector<std::string> refused;
  if (!has_dwarf(file()) && !where.places->folders.empty()) debug_file_ = find(build_id(), where, refused);
  if (!debug_file_ || !has_dwarf(*debug_file_)) debug_file_ = own_file_;
  return debug_file_;
}

const std::vector<Symbol>& ImageModule::coff_symbols() {
  if (!coff_symbols_) coff_symbols_ = read_coff_symbols(*debug_file());
  return *coff_symbols_;
}

PdbNames* ImageModule::pdb() {
  if (!pdb_) {
    std::vector<std::string> problems;
    pdb_ = open_pdb(file(), where_, problems);
    problems_.insert(problems.begin(), problems.end());
  }
  return pdb_->get();
}

// A symbol has no size, and does not reach into another function that the unwind tables know.
std::optional<Symbol> ImageModule::symbol(std::uint64_t address) {
  const Symbol* below = find_holder(coff_symbols(), address);
  const auto function = unwind_range(address);
  const AddressRange extent = function ? *function : uncharted_range(address).value_or(AddressRange());
  if (below == nullptr || !extent.contains(below->start)) return std::nullopt;
  return Symbol{{below->start, std::min(below->end, extent.end)}, below->name};
}

std::vector<SourceFrame> ImageModule::exported_frame(std::uint64_t address) {
  if (!exports_) exports_ = read_exports(file());
  const auto start = function_start(address);
  const Symbol* below = find_holder(*exports_, start.value_or(address));
  if (below == nullptr) return {};
  const bool is_it = start ? below->start == *start
                           : uncharted_range(address).value_or(AddressRange()).contains(below->start) &&
                                 may_be_one_leaf(slice(code_at(below->start), 0, address + 1 - below->start));
  if (!is_it) return {};
  const std::string name(below->name);
  return {{display_name(without_decoration(name)), name}};
}

std::vector<std::vector<SourceFrame>> ImageModule::ask_dwarf(std::span<const std::uint64_t> addresses) {
  if (has_dwarf(*debug_file()) && !dwarf_failed_) {
    if (!dwarf_) {
      dwarf_.emplace([holder = debug_file()] {
        return DwarfFiles{dwarf_sections(holder), {}, [](std::string_view, std::string_view) {
                            return std::vector<SplitFile>();
                          }};
      });
    }
    std::vector<std::uint64_t> as_linked(addresses.begin(), addresses.end());
    for (std::uint64_t& address : as_linked) address += debug_file()->linked_base();
    if (auto answer = dwarf_->frames_at(as_linked)) {
      problems_.insert(answer->problems.begin(), answer->problems.end());
      return std::move(answer->frames);
    }
    dwarf_failed_ = true;
    problems_.emplace("its debug information is damaged, or took over a minute to read, and was given up");
  }
  return std::vector<std::vector<SourceFrame>>(addresses.size());
}

std::vector<std::vector<SourceFrame>> ImageModule::source_frames(std::span<const std::uint64_t> addresses) {
  std::vector<std::vector<SourceFrame>> frames = ask_dwarf(addresses);
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    const std::uint64_t address = addresses[index];
    const auto part = unwind_range(address);
    if (frames[index].empty() && pdb() != nullptr)
      frames[index] = pdb()->frames_at(address, part ? std::optional(part->start) : std::nullopt);
    // A public PDB has no names for the parts that were moved out of a function.
    if (const auto start = function_start(address); frames[index].empty() && pdb() != nullptr && start)
      for (SourceFrame& whole : pdb()->frames_at(*start, start)) frames[index] = {{whole.name, whole.system_name}};
    if (frames[index].empty()) frames[index] = exported_frame(address);
  }
  return frames;
}

Module::Detail ImageModule::detail() {
  if (pdb() != nullptr) return pdb()->has_lines() ? Detail::lines : Detail::functions;
  if (has_dwarf(*debug_file())) return Detail::lines;
  return coff_symbols().empty() ? Detail::exported_functions : Detail::functions;
}

}  // namespace sampler::symbols
