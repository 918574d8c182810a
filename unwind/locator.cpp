#include "unwind/locator.h"

#include <array>

#include "symbols/byte_reader.h"
#include "unwind/code_patterns.h"

namespace sampler::unwind {

Location Locator::locate(std::uint64_t address) const {
  const symbols::MappedCode* code = space.find(address);
  if (code == nullptr) return {};
  const std::uint64_t offset = address - code->bias;
  return {code, offset, code->module->is_readable() ? &cache.at(*code->module, offset) : nullptr};
}

Place::Return Locator::judge_return(const Location& call, std::uint64_t address) const {
  if (call.place != nullptr) return call.place->as_return;
  if (call.code == nullptr) return Place::Return::invalid;
  std::array<std::uint8_t, longest_call> room{};
  // The call may be among the first bytes of its mapping.
  const bool is_first = space.find(address - room.size()) == nullptr;
  const auto before = std::span(room).first(is_first ? address - call.code->start : room.size());
  const bool follows_call = space.read_live_code(address - before.size(), before) && ends_with_call(before);
  return follows_call ? Place::Return::after_call : Place::Return::invalid;
}

Location Locator::locate_return(std::uint64_t address) const {
  const Location call = locate(address - 1);
  const Place::Return kind = judge_return(call, address);
  if (kind == Place::Return::invalid) return {};
  return kind == Place::Return::after_call ? call : locate(address);
}

bool follows_indirect_call(const symbols::MappedCode& code, std::uint64_t address) {
  const attach::Bytes before =
      symbols::slice(code.module->code_at(address - code.bias - longest_call), 0, longest_call);
  return ends_with_call(before) && !direct_call_distance(before);
}

std::optional<std::uint64_t> direct_callee(const symbols::AddressSpace& space, std::uint64_t address) {
  const symbols::MappedCode* code = space.find(address - 1);
  if (code == nullptr) return std::nullopt;
  const auto distance = direct_call_distance(
      symbols::slice(code->module->code_at(address - code->bias - longest_call), 0, longest_call));
  return distance ? std::optional(address + static_cast<std::uint64_t>(*distance)) : std::nullopt;
}

}  // namespace sampler::unwind
