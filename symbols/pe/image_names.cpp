#include "symbols/pe/image_names.h"

#include "symbols/demangle.h"
#include "symbols/pe/pe_symbols.h"

namespace sampler::symbols {
namespace {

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

HelperService read_pe_dwarf(const std::vector<attach::FileBytes>& files, const FileFinder& /*find*/) {
  const auto file = PeFile::open(files.at(0));
  const auto find_none = [](std::string_view, std::string_view) { return std::vector<SplitFile>(); };
  return serve_debug_info({file ? dwarf_sections(file) : DwarfSections(), {}, find_none});
}

const HelperProgram pe_dwarf_reader("pe-dwarf", read_pe_dwarf);

}  // namespace

PdbNames* ImageNames::pdb() {
  if (!pdb_) {
    std::vector<std::string> problems;
    pdb_ = open_pdb(*image_.file(), image_.location(), problems);
    problems_.insert(problems.begin(), problems.end());
  }
  return pdb_->get();
}

std::vector<SourceFrame> ImageNames::exported_frame(std::uint64_t address) {
  if (!exports_) exports_ = read_exports(*image_.file());
  const auto start = image_.function_start(address);
  const Symbol* below = find_holder(*exports_, start.value_or(address));
  if (below == nullptr) return {};
  const bool is_it = start
                         ? below->start == *start
                         : image_.uncharted_range(address).value_or(AddressRange()).contains(below->start) &&
                               may_be_one_leaf(slice(image_.code_at(below->start), 0, address + 1 - below->start));
  if (!is_it) return {};
  const std::string name(below->name);
  return {{display_name(without_decoration(name)), name}};
}

std::vector<std::vector<SourceFrame>> ImageNames::ask_dwarf(std::span<const std::uint64_t> addresses) {
  if (image_.debug_file()->has_dwarf() && !dwarf_failed_) {
    if (!dwarf_) dwarf_.emplace(pe_dwarf_reader, std::vector{image_.debug_file()->source()});
    std::vector<std::uint64_t> as_linked(addresses.begin(), addresses.end());
    for (std::uint64_t& address : as_linked) address += image_.debug_file()->linked_base();
    if (auto answer = dwarf_->frames_at(as_linked)) {
      problems_.insert(answer->problems.begin(), answer->problems.end());
      return std::move(answer->frames);
    }
    dwarf_failed_ = true;
    problems_.emplace("its debug information is damaged, or took over a minute to read, and was given up");
  }
  return std::vector<std::vector<SourceFrame>>(addresses.size());
}

std::vector<std::vector<SourceFrame>> ImageNames::source_frames(std::span<const std::uint64_t> addresses) {
  std::vector<std::vector<SourceFrame>> frames = ask_dwarf(addresses);
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    const std::uint64_t address = addresses[index];
    const auto part = image_.unwind_range(address);
    if (frames[index].empty() && pdb() != nullptr)
      frames[index] = pdb()->frames_at(address, part ? std::optional(part->start) : std::nullopt);
    // A public PDB has no names for the parts that were moved out of a function.
    if (const auto start = image_.function_start(address); frames[index].empty() && pdb() != nullptr && start)
      for (SourceFrame& whole : pdb()->frames_at(*start, start)) frames[index] = {{whole.name, whole.system_name}};
    if (frames[index].empty()) frames[index] = exported_frame(address);
  }
  return frames;
}

ModuleNames::Detail ImageNames::detail() {
  if (pdb() != nullptr) return pdb()->has_lines() ? Detail::lines : Detail::functions;
  if (image_.debug_file()->has_dwarf()) return Detail::lines;
  return image_.has_all_symbols() ? Detail::functions : Detail::exported_functions;
}

}  // namespace sampler::symbols
