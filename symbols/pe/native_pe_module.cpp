#include "symbols/pe/native_pe_module.h"

#include <fmt/core.h>

#include "attach/base/paths.h"
#include "symbols/pe/image_names.h"
#include "symbols/pe/pe_symbols.h"

namespace sampler::symbols {

NativePeModule::NativePeModule(ModuleId id, const std::shared_ptr<const PeFile>& file, ModuleLocation where)
    : PeModule({id, where.path, {file->build_id(), file->code_segments(), true, true}}, file),
      where_(std::move(where)) {}

std::shared_ptr<ModuleNames> NativePeModule::open_names() const {
  return std::make_shared<ImageNames>(*this, file(), where_);
}

std::shared_ptr<const PeFile> NativePeModule::find(const std::string& build_id, ModuleLocation& where,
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
    if (!is_same_build || (found && (found->has_dwarf() || !file->has_dwarf()))) continue;
    found = file;
    where.path = path;
  }
  return found;
}

const std::shared_ptr<const PeFile>& NativePeModule::debug_file() {
  if (debug_file_) return debug_file_;
  ModuleLocation where = where_;
  std::vector<std::string> refused;
  if (!file()->has_dwarf() && !where.places->folders.empty()) debug_file_ = find(build_id(), where, refused);
  if (!debug_file_ || !debug_file_->has_dwarf()) debug_file_ = file();
  return debug_file_;
}

const std::vector<Symbol>& NativePeModule::coff_symbols() {
  if (!coff_symbols_) coff_symbols_ = read_coff_symbols(*debug_file());
  return *coff_symbols_;
}

// A symbol has no size, and does not reach into another function that the unwind tables know.
std::optional<Symbol> NativePeModule::symbol(std::uint64_t address) {
  const Symbol* below = find_holder(coff_symbols(), address);
  const auto function = unwind_range(address);
  const AddressRange extent = function ? *function : uncharted_range(address).value_or(AddressRange());
  if (below == nullptr || !extent.contains(below->start)) return std::nullopt;
  return Symbol{{below->start, std::min(below->end, extent.end)}, below->name};
}

}  // namespace sampler::symbols
