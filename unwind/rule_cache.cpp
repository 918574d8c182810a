#include "unwind/rule_cache.h"

#include "attach/registers.h"
#include "symbols/byte_reader.h"
#include "symbols/pe/unwind_codes.h"
#include "unwind/code_patterns.h"
#include "unwind/go_frames.h"

namespace sampler::unwind {
namespace {

using symbols::Module;
using symbols::ValueRule;

constexpr std::size_t most_places = 100'000;
constexpr std::size_t most_instructions = 200'000;

GoRole role_at(Module& module, std::uint64_t offset) {
  const auto function = module.is_go() ? module.symbol(offset) : std::nullopt;
  return function ? go_role(function->name) : GoRole::ordinary;
}

bool is_fiber_exit(Module& module, std::uint64_t offset) {
  const auto function = starts_fiber_exit(module.code_at(offset)) ? module.unwind_range(offset) : std::nullopt;
  return function && function->start == offset;
}

// The loader's `_start` has no unwind rules, and calls on through a second label.
bool is_in_program_start(Module& module, std::uint64_t offset) {
  constexpr std::uint64_t longest_start = 96;
  if (offset - module.entry_point() >= longest_start || !starts_program(module.code_at(module.entry_point())))
    return false;
  const auto function = module.symbol(offset);
  return !module.unwind_range(module.entry_point()) &&
         (!function || function->name.find("start") != std::string_view::npos);
}

Place::Return classify_return(Module& module, std::uint64_t address) {
  if (starts_signal_return(module.code_at(address)) || is_fiber_exit(module, address))
    return Place::Return::planted;
  // The call may be the very first instruction of its segment.
  for (std::uint64_t size = longest_call; size > 0; --size) {
    const attach::Bytes before = symbols::slice(module.code_at(address - size), 0, size);
    if (before.empty()) continue;
    if (ends_with_call(before)) return Place::Return::after_call;
    break;
  }
  // A goroutine returns to the second byte of `runtime.goexit`.
  return role_at(module, address) == GoRole::root ? Place::Return::planted : Place::Return::invalid;
}

}  // namespace

const Place& RuleCache::at(Module& module, std::uint64_t offset) {
  const Frame frame = {module.id(), offset};
  const auto [entry, is_new] = places_.try_emplace(frame);
  Place& place = entry->second;
  if (is_new) {
    place = examine(module, offset);
    if (place.rule && place.as_return == Place::Return::after_call)
      place.as_plain_caller = PlainRule::from(*place.rule);
  }
  recent_[FrameHash()(frame) % recent_count] = {frame, &place};
  return place;
}

Place RuleCache::examine(Module& module, std::uint64_t offset) {
  Place place;
  place.as_return = classify_return(module, offset + 1);
  // Before the tables: Go's describe the signal return as an ordinary function, and musl has none.
  if (starts_signal_return(module.code_at(offset)) ||
      starts_signal_return(module.code_at(offset - signal_return_call))) {
    place.rule = signal_frame_rule();
    return place;
  }
  const GoRole role = role_at(module, offset);
  place.is_root_as_caller = role == GoRole::root || is_fiber_exit(module, offset);
  place.ends_walk = place.is_root_as_caller || role == GoRole::switches_stacks;
  if (place.ends_walk) return place;

  place.rule = module.frame_rule(offset);
  place.rule_if_interrupted = module.rule_in_epilogue(offset);
  place.rule_is_derived = !place.rule;
  if (!place.rule && module.is_stub(offset))
    place.rule_if_interrupted = stub_rule(symbols::slice(module.code_at(offset), 0, 32));
  if (!place.rule) place.rule = derive_rule(module, offset);
  // Windows leaves a function out of its tables if that neither calls nor touches the stack.
  if (!place.rule && module.is_for_windows() && !module.unwind_range(offset))
    place.rule_if_interrupted = symbols::leaf_rule();
  if (place.rule && role == GoRole::injected) place.rule->is_signal_frame = true;
  return place;
}

std::optional<symbols::FrameRule> RuleCache::derive_rule(Module& module, std::uint64_t offset) {
  if (is_in_program_start(module, offset)) return symbols::FrameRule();
  if (const auto function = module.symbol(offset)) {
    // The cold part of a function is entered with the frame already built.
    if (function->name.find(".cold") != std::string_view::npos) return std::nullopt;
    return rules_of(module, *function, CodeRules::Extent::function).rule(offset);
  }
  const auto stretch = module.uncharted_range(offset);
  return stretch ? rules_of(module, *stretch, CodeRules::Extent::stretch).rule(offset) : std::nullopt;
}

const CodeRules& RuleCache::rules_of(Module& module, symbols::AddressRange range, CodeRules::Extent extent) {
  const attach::Bytes code = symbols::slice(module.code_at(range.start), 0, range.end - range.start);
  const auto [entry, is_new] = derived_.try_emplace({module.id(), range.start}, code, range.start, extent);
  if (is_new) derived_instructions_ += entry->second.size() + 1;
  return entry->second;
}

std::optional<std::uint64_t> RuleCache::frame_size(Module& module, std::uint64_t offset) {
  const auto function = module.unwind_range(offset);
  if (!function) return std::nullopt;
  const auto& first = at(module, function->start).rule;
  const bool is_entered_by_call = first && first->cfa.kind == ValueRule::Kind::is_register &&
                                  first->cfa.source == attach::reg::sp && first->cfa.offset == frame_size_at_entry;
  return is_entered_by_call ? rules_of(module, *function, CodeRules::Extent::function).frame_size(offset)
                            : std::nullopt;
}

void RuleCache::trim() {
  if (places_.size() > most_places) {
    places_.clear();
    recent_.assign(recent_count, {});
  }
  if (derived_instructions_ > most_instructions) {
    derived_.clear();
    derived_instructions_ = 0;
  }
}

}  // namespace sampler::unwind
