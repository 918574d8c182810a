#include "symbols/elf/debug_files.h"

#include <libdeflate.h>

namespace sampler::symbols {
namespace {

const std::string system_folder = "/usr/lib/debug";

std::string folder_of(std::string_view path) { return std::string(path.substr(0, path.rfind('/') + 1)); }
std::string name_of(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

// The paths to try, in order. One that the target chose is looked up in its own root, and gives only its last part
// to a path of ours.
class Candidates {
 public:
  explicit Candidates(const DebugSearch& search) : search_(search) {}

  void add_in_target(const std::string& path) { paths_.emplace_back(path, true); }

  void add_in_debug_folders(const std::string& name) {
    for (const std::string& folder : search_.places->folders)
      paths_.emplace_back(std::string(folder).append("/").append(name), false);
  }

  void add_by_build_id(const std::string& id) {
    if (!is_build_id(id)) return;
    if (const auto known = search_.places->by_build_id.find(id); known != search_.places->by_build_id.end())
      paths_.emplace_back(known->second, false);
    const std::string name = ".build-id/" + id.substr(0, 2) + "/" + id.substr(2) + ".debug";
    add_in_debug_folders(name);
    add_in_debug_folders(id + "/debuginfo");
    add_in_target(system_folder + "/" + name);
    paths_.emplace_back(system_folder + "/" + name, false);
  }

  // Until `visit` returns true.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [path, in_target] : paths_) {
      std::shared_ptr<const ElfFile> file = ElfFile::open(
          in_target && search_.process ? search_.process->open_own_file(path) : attach::open_file(path));
      if (file && visit(std::move(file), path)) return;
    }
  }

  // Of those that match, the first that `is_best`, or else the first.
  FoundFile choose(const std::function<bool(const ElfFile&)>& matches,
                   const std::function<bool(const ElfFile&)>& is_best) const {
    FoundFile found;
    for_each([&](std::shared_ptr<const ElfFile> file, const std::string& path) {
      if (!matches(*file)) {
        if (std::ranges::count(found.refused, path) == 0) found.refused.push_back(path);
        return false;
      }
      const bool best = is_best(*file);
      if (best || !found.file ||
          (found.file->section(".symtab") == nullptr && file->section(".symtab") != nullptr)) {
        found.file = std::move(file);
        found.path = path;
      }
      return best;
    });
    return found;
  }

 private:
  const DebugSearch& search_;
  std::vector<std::pair<std::string, bool>> paths_;
};

}  // namespace

bool has_dwarf(const ElfFile& file) { return file.section(".debug_info") != nullptr; }

FoundFile DebugSearch::find_debug_file(const ElfFile& module) const {
  ByteReader link(module.contents(".gnu_debuglink"));
  const std::string link_name = name_of(link.text());
  link.take(-link.offset() & 3);
  const auto checksum = link.read<std::uint32_t>();
  const std::string build_id = module.build_id();
  if (build_id.empty() && link_name.empty()) return {};

  Candidates candidates(*this);
  candidates.add_by_build_id(build_id);
  for (const std::string& name : {link_name, name_of(path) + ".debug", name_of(path)})
    candidates.add_in_debug_folders(name);
  for (const std::string& folder :
       {folder_of(path), folder_of(path) + ".debug/", system_folder + folder_of(path)}) {
    candidates.add_in_target(folder + (link_name.empty() ? name_of(path) + ".debug" : link_name));
  }
  const auto matches = [&](const ElfFile& file) {
    return build_id.empty() ? libdeflate_crc32(0, file.bytes().data(), file.bytes().size()) == checksum
                            : file.build_id() == build_id;
  };
  FoundFile found = candidates.choose(matches, has_dwarf);
  if (found.file && has_dwarf(*found.file)) found.refused.clear();
  return found;
}

FoundFile DebugSearch::find_by_build_id(const std::string& build_id) const {
  Candidates candidates(*this);
  candidates.add_in_debug_folders(name_of(path));
  candidates.add_in_target(path);
  candidates.add_by_build_id(build_id);
  candidates.add_in_debug_folders(name_of(path) + ".debug");
  return candidates.choose([&](const ElfFile& file) { return !build_id.empty() && file.build_id() == build_id; },
                           [](const ElfFile& file) { return file.section(".text") != nullptr || has_dwarf(file); });
}

std::string shared_build_id(const ElfFile& debug_file) {
  const Bytes link = debug_file.contents(".gnu_debugaltlink");
  return spell_build_id(slice(link, text_at(link, 0).size() + 1));
}

FoundFile DebugSearch::find_shared_file(const ElfFile& debug_file, const std::string& debug_path) const {
  const std::string build_id = shared_build_id(debug_file);
  if (build_id.empty()) return {};
  const std::string link(text_at(debug_file.contents(".gnu_debugaltlink"), 0));
  Candidates candidates(*this);
  candidates.add_by_build_id(build_id);
  candidates.add_in_target(link.starts_with('/') ? link : folder_of(debug_path) + link);
  candidates.add_in_target(folder_of(debug_path) + name_of(link));
  candidates.add_in_debug_folders(name_of(link));
  const std::size_t below = link.rfind(".dwz/");
  if (below != std::string::npos && link.find("..", below) == std::string::npos) {
    candidates.add_in_debug_folders(link.substr(below));
    candidates.add_in_target(system_folder + "/" + link.substr(below));
  }
  return candidates.choose([&](const ElfFile& file) { return file.build_id() == build_id; },
                           [](const ElfFile&) { return true; });
}

std::vector<FoundFile> DebugSearch::find_split_files(std::string_view name, std::string_view folder) const {
  Candidates candidates(*this);
  candidates.add_in_debug_folders(name_of(path) + ".dwp");
  candidates.add_in_debug_folders(name_of(name));
  candidates.add_in_target(path + ".dwp");
  candidates.add_in_target(name.starts_with('/') ? std::string(name)
                                                 : std::string(folder).append("/").append(name));
  candidates.add_in_target(folder_of(path) + name_of(name));
  std::vector<FoundFile> files;
  candidates.for_each([&](const std::shared_ptr<const ElfFile>& file, const std::string& place) {
    files.push_back({file, place});
    return false;
  });
  return files;
}

DwarfSections dwarf_sections(const std::shared_ptr<const ElfFile>& file) {
  DwarfSections sections;
  for (const ElfSection& section : file->sections()) {
    // A group holds a type that other objects may have too.
    if (!section.name().starts_with(".debug_") || section.size() == 0 ||
        (section.header().sh_flags & SHF_GROUP) != 0)
      continue;
    sections.push_back({section.name(), 0, section.size(), [file, &section] { return section.contents(); }});
  }
  return sections;
}

}  // namespace sampler::symbols
