#include "symbols/pe/pe_module.h"

namespace sampler::symbols {

PeModule::PeModule(ModuleIdentity identity, std::shared_ptr<const PeFile> file)
    : Module(std::move(identity)),
      file_(std::move(file)),
      functions_(file_->directory(PeFile::Directory::exceptions)) {}

RuntimeFunction PeModule::function(std::size_t index) const {
  return ByteReader(functions_, index * sizeof(RuntimeFunction)).read<RuntimeFunction>();
}

std::uint64_t PeModule::count_up_to(std::uint64_t address) const {
  return count_while(functions_.size() / sizeof(RuntimeFunction),
                     [&](std::uint64_t index) { return function(index).start <= address; });
}

std::optional<std::size_t> PeModule::index_at(std::uint64_t address) const {
  const std::uint64_t below = count_up_to(address);
  return below > 0 && address < function(below - 1).end ? std::optional(below - 1) : std::nullopt;
}

// An odd address is that of another function's entry, whose codes these are too.
Bytes PeModule::codes_at(std::uint32_t address) const {
  if (address % 2 != 0) address = ByteReader(file_->loaded_at(address - 1)).read<RuntimeFunction>().unwind_codes;
  return file_->loaded_at(address);
}

std::optional<std::uint64_t> PeModule::function_start(std::uint64_t address) const {
  const auto index = index_at(address);
  if (!index) return std::nullopt;
  RuntimeFunction part = function(*index);
  if (part.unwind_codes % 2 != 0)
    part = ByteReader(file_->loaded_at(part.unwind_codes - 1)).read<RuntimeFunction>();
  for (int links = 0; links < longest_chain; ++links) part = chained_to(codes_at(part.unwind_codes)).value_or(part);
  return part.start;
}

std::optional<AddressRange> PeModule::uncharted_range(std::uint64_t address) {
  const Segment* segment = find_holder(file_->code_segments(), address);
  if (segment == nullptr || index_at(address)) return std::nullopt;
  const std::uint64_t below = count_up_to(address);
  const std::uint64_t next = function(below).start;
  return AddressRange{std::max<std::uint64_t>(segment->start, below > 0 ? function(below - 1).end : 0),
                      next > address ? std::min(segment->end, next) : segment->end};
}

std::optional<AddressRange> PeModule::unwind_range(std::uint64_t address) {
  const auto index = index_at(address);
  return index ? std::optional(AddressRange{function(*index).start, function(*index).end}) : std::nullopt;
}

std::optional<FrameRule> PeModule::frame_rule(std::uint64_t address) {
  const auto index = index_at(address);
  if (!index) return std::nullopt;
  const RuntimeFunction found = function(*index);
  return rule_from_unwind_codes(codes_at(found.unwind_codes),
                                found.unwind_codes % 2 != 0 ? UINT64_MAX : address - found.start,
                                [&](std::uint32_t earlier) { return codes_at(earlier); });
}

std::optional<FrameRule> PeModule::rule_in_epilogue(std::uint64_t address) {
  const auto range = unwind_range(address);
  if (!range) return std::nullopt;
  // A tail call goes to where no frame is built yet.
  const auto stays = [&](std::uint64_t offset) {
    const auto there = frame_rule(range->start + offset);
    return there && (there->cfa.source != attach::reg::sp || there->cfa.offset != leaf_rule().cfa.offset);
  };
  return epilogue_rule(slice(code_at(range->start), 0, range->end - range->start), address - range->start, stays);
}

}  // namespace sampler::symbols
