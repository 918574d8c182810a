#include "unwind/runtimes/code_copy.h"

#include "symbols/byte_reader.h"
#include "unwind/code_patterns.h"
#include "unwind/code_rules.h"
#include "unwind/step.h"

namespace sampler::unwind {

CodeCopy::CodeCopy(const attach::Process& process, symbols::AddressRange range)
    : AddressRange(range), bytes_(end - start <= largest ? end - start : 0) {
  if (process.read_memory(start, bytes_) != bytes_.size()) bytes_ = {};
}

CodeCopy::CodeCopy(std::uint64_t address, attach::Bytes bytes)
    : AddressRange{address, address + bytes.size()}, bytes_(bytes.begin(), bytes.end()) {}

const Place& CodeCopy::place_of(const Cursor& cursor, const RuleAt& rule_at) {
  const std::uint64_t offset = cursor.place() - start;
  const auto [entry, is_new] = places_.try_emplace(2 * offset + (cursor.was_interrupted ? 1 : 0));
  Place& place = entry->second;
  if (!is_new) return place;
  if (cursor.was_interrupted) {
    place.rule = rule_in_epilogue(bytes_, offset);
  } else if (ends_with_call(symbols::slice(bytes_, 0, offset + 1))) {
    place.as_return = Place::Return::after_call;
  }
  if (!place.rule) place.rule = rule_at(offset);
  return place;
}

FrameStepper::Step step_over(const Frame& frame, const Place& place, Cursor& cursor, Frames& frames) {
  if (!cursor.was_interrupted && place.as_return == Place::Return::invalid) return {WalkEnd::bad_return_address};
  frames.push_back(frame);
  return {place.rule ? step(*place.rule, cursor.registers, cursor.stack) : WalkEnd::no_unwind_info};
}

std::optional<FrameStepper::Step> step_over_stub(const attach::Process& process, const Frame& frame, Cursor& cursor,
                                                 Frames& frames) {
  if (!cursor.was_interrupted) return std::nullopt;
  const Place place = {stub_rule(process.read_bytes(cursor.place(), longest_stub))};
  return place.rule ? std::optional(step_over(frame, place, cursor, frames)) : std::nullopt;
}

}  // namespace sampler::unwind
