#include "symbols/pe/pe_module.h"

namespace sampler::symbols {

PeModule::PeModule(ModuleId id, std::string path, std::shared_ptr<const PeFile> file)
    : Module(id, std::move(path)),
      file_(std::move(file)),
      functions_(file_->directory(PeFile::Directory::exceptions)) {}

RuntimeFunction PeModule::function(std::size_t index) const {
  return ByteReader(functions_, index * sizeof(RuntimeFunction)).read<RuntimeFunction>();
}

std::optional<std::size_t> PeModule::index_at(std::uint64_t address) const {
  const std::uint64_t below = count_while(functions_.size() / sizeof(RuntimeFunction),
                                          [&](std::uint64_t index) { return function(index).start <= address; });
  return below > 0 && address < function(below - 1).end ? std::optional(below - 1) : std::nullopt;
}

std::optional<AddressRange> PeModule::unwind_range(std::uint64_t address) {
  const auto index = index_at(address);
  return index ? std::optional(AddressRange{function(*index).start, function(*index).end}) : std::nullopt;
}

std::optional<FrameRule> PeModule::frame_rule(std::uint64_t address) {
  const auto index = index_at(address);
  if (!index) return std::nullopt;
  const RuntimeFunction found = function(*index);
  return rule_from_unwind_codes(file_->loaded_at(found.unwind_codes), address - found.start);
}

std::optional<FrameRule> PeModule::rule_in_epilogue(std::uint64_t address) {
  const auto range = unwind_range(address);
  if (!range) return std::nullopt;
  return epilogue_rule(slice(code_at(range->start), 0, range->end - range->start), address - range->start);
}

}  // namespace sampler::symbols
