#include "symbols/elf/debug_files.h"

#include <libdeflate.h>

namespace sampler::symbols {
namespace {

constexpr std::string_view system_folder = "/usr/lib/debug";

struct DebugLink {
  std::string name;
  std::uint32_t checksum = 0;
};

DebugLink debug_link_of(const ElfFile& file) {
  ByteReader reader(file.contents(".gnu_debuglink"));
  const std::string_view name = reader.text();
  reader.take(-reader.offset() & 3);
  const auto checksum = reader.read<std::uint32_t>();
  // The target wrote this name, and must not lead us out of the folder with it.
  if (!reader.ok() || name.find('/') != std::string_view::npos) return {};
  return {std::string(name), checksum};
}

struct Place {
  std::string path;
  bool in_target = false;
};

std::vector<Place> places_to_look(const std::string& path, const std::string& build_id, const std::string& link,
                                  const std::vector<std::string>& folders) {
  const std::string own_folder = path.substr(0, path.rfind('/') + 1);
  const std::string own_name = path.substr(own_folder.size());
  const std::string by_id =
      build_id.size() > 2 ? "/.build-id/" + build_id.substr(0, 2) + "/" + build_id.substr(2) + ".debug" : "";
  std::vector<Place> places;
  for (const std::string& folder : folders) {
    for (const std::string& rest :
         {by_id, "/" + link, own_folder + link, "/" + own_name + ".debug", "/" + own_name}) {
      places.push_back({folder + rest});
    }
  }
  const std::string system(system_folder);
  places.insert(places.end(), {{system + by_id, true}, {system + by_id, false}});
  if (link.empty()) return places;
  for (const std::string& folder : {own_folder, own_folder + ".debug/", system + own_folder}) {
    places.push_back({folder + link, true});
  }
  return places;
}

}  // namespace

DebugFile find_debug_file(const ElfFile& file, const std::string& path, const DebugSearch& search) {
  const std::string build_id = file.build_id();
  const DebugLink link = debug_link_of(file);
  DebugFile found;
  if (build_id.empty() && link.name.empty()) return found;

  for (const Place& place : places_to_look(path, build_id, link.name, search.folders)) {
    if (place.in_target && !search.process) continue;
    auto candidate =
        ElfFile::open(place.in_target ? search.process->open_own_file(place.path) : attach::open_file(place.path));
    if (!candidate || (candidate->section(".symtab") == nullptr && candidate->section(".debug_info") == nullptr))
      continue;
    const Bytes bytes = candidate->bytes();
    const bool matches = build_id.empty() ? libdeflate_crc32(0, bytes.data(), bytes.size()) == link.checksum
                                          : candidate->build_id() == build_id;
    if (!matches) {
      if (std::ranges::find(found.refused, place.path) == found.refused.end()) found.refused.push_back(place.path);
    } else if (candidate->section(".debug_info") != nullptr) {
      return {std::move(candidate), {}};
    } else if (!found.file) {
      found.file = std::move(candidate);
    }
  }
  return found;
}

}  // namespace sampler::symbols
