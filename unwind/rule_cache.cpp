#include "unwind/rule_cache.h"

#include <utility>

#include "attach/target/registers.h"
#include "symbols/byte_reader.h"
#include "symbols/pe/unwind_codes.h"
#include "unwind/code_patterns.h"
#include "unwind/go_code.h"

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

bool is_from_sp(const symbols::FrameRule& rule) {
  return rule.cfa.kind == ValueRule::Kind::is_register && rule.cfa.source == attach::reg::sp;
}

bool is_at_entry(const symbols::FrameRule& rule) {
  return is_from_sp(rule) && rule.cfa.offset == frame_size_at_entry;
}

// Go's tables have the size of a frame, and nothing of what it saves.
void add_go_prologue(Module& module, std::uint64_t offset, Place& place) {
  if (!place.rule || place.rule_is_derived || !is_from_sp(*place.rule)) return;
  symbols::FrameRule& rule = *place.rule;
  const GoPrologue prologue = read_go_prologue(module.code_at(place.go_function), offset - place.go_function);
  for (const symbols::SavedRegister& saved : prologue.saved) {
    const bool is_in_frame = saved.rule.kind == ValueRule::Kind::at_cfa && -saved.rule.offset <= rule.cfa.offset;
    if (!is_in_frame || std::ranges::count(rule.saved, saved.number, &symbols::SavedRegister::number) > 0) continue;
    rule.saved.push_back(saved);
    if (saved.number == attach::reg::fp) place.has_go_frame_pointer = prologue.sets_frame_pointer;
  }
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
  const bool is_planted =
      role_at(module, address) == GoRole::root || starts_inner_fiber_exit(module.code_at(address));
  return is_planted ? Place::Return::planted : Place::Return::invalid;
}

}  // namespace

const Place& RuleCache::at(Module& module, std::uint64_t offset) {
  const Frame frame = {module.id(), offset};
  if (const Place* known = recent(frame)) return *known;
  const auto [entry, is_new] = places_.try_emplace(frame);
  Place& place = entry->second;
  if (is_new) {
    place = examine(module, offset);
    if (place.rule && place.as_return == Place::Return::after_call && !place.is_root_as_caller &&
        !switches_stacks(place.go_role))
      place.as_plain_caller = PlainRule::from(*place.rule);
  }
  place.is_used = true;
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
  if (const auto function = module.is_go() ? module.symbol(offset) : std::nullopt) {
    place.go_function = function->start;
    place.go_role = go_role(function->name);
  }
  place.is_root_as_caller = place.go_role == GoRole::root || is_fiber_exit(module, offset);
  place.ends_walk = place.is_root_as_caller || place.go_role == GoRole::leaves;
  if (place.ends_walk) return place;
  place.is_root_as_caller = starts_inner_fiber_exit(module.code_at(offset));

  place.rule = module.frame_rule(offset);
  place.rule_if_interrupted = module.rule_in_epilogue(offset);
  place.rule_is_derived = !place.rule;
  if (!place.rule && module.is_stub(offset))
    place.rule_if_interrupted = stub_rule(symbols::slice(module.code_at(offset), 0, 32));
  if (!place.rule) place.rule = derive_rule(module, offset);
  // Had it been called itself, it would have to align sp for its own call. So it was jumped to, and starts a fiber.
  if (place.rule_is_derived && place.rule && is_at_entry(*place.rule) &&
      place.as_return == Place::Return::after_call)
    place.is_root_as_caller = runs_into_trap(module.code_at(offset + 1));
  // Windows leaves a function out of its tables if that neither calls nor touches the stack.
  if (!place.rule && module.is_for_windows() && !module.unwind_range(offset))
    place.rule_if_interrupted = symbols::leaf_rule();
  if (place.go_function != 0) add_go_prologue(module, offset, place);
  if (place.rule && place.go_role == GoRole::injected) place.rule->is_signal_frame = true;
  // Where its instructions show that it has not switched.
  if (switches_stacks(place.go_role) && frame_pointer_rule() != nullptr) {
    place.rule_if_interrupted = derive_rule(module, offset);
    if (place.rule_if_interrupted && !is_from_sp(*place.rule_if_interrupted)) place.rule_if_interrupted.reset();
  }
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
  const bool is_entered_by_call = first && is_at_entry(*first);
  return is_entered_by_call ? rules_of(module, *function, CodeRules::Extent::function).frame_size(offset)
                            : std::nullopt;
}

bool RuleCache::is_confirmed(Module& module, std::uint64_t offset) {
  const Place& place = at(module, offset);
  const auto function = module.unwind_range(offset);
  if (!place.rule || place.rule_is_derived || !function) return false;
  const CodeRules& rules = rules_of(module, *function, CodeRules::Extent::function);
  const auto derived = rules.rule(offset);
  if (!derived || place.rule->cfa.kind != ValueRule::Kind::is_register) return false;
  const bool has_same_base = place.rule->cfa.source == derived->cfa.source;
  const auto fp_above_sp = static_cast<std::int64_t>(has_same_base ? 0 : rules.frame_size(offset).value_or(0));
  return place.rule->cfa.offset + fp_above_sp == derived->cfa.offset;
}

const std::vector<std::uint64_t>& RuleCache::go_calls(const Module& module, symbols::AddressRange range,
                                                      std::uint64_t callee, std::optional<std::uint64_t> closure) {
  const auto [entry, is_new] =
      go_calls_.try_emplace({module.id(), range.start, range.end, callee, closure.value_or(0)});
  if (is_new) entry->second = find_go_calls(module, range, callee, closure);
  return entry->second;
}

void RuleCache::trim() {
  if (go_calls_.size() > most_places) go_calls_.clear();
  if (places_.size() > most_places) {
    places_.clear();
    recent_.assign(recent_count, {});
  }
  if (derived_instructions_ > most_instructions) {
    derived_.clear();
    derived_instructions_ = 0;
  }
}

void RuleCache::forget_unused() {
  for (auto entry = places_.begin(); entry != places_.end();)
    entry = std::exchange(entry->second.is_used, false) ? std::next(entry) : places_.erase(entry);
  // So that the next use of each goes through `at`, which marks it.
  recent_.assign(recent_count, {});
  derived_.clear();
  derived_instructions_ = 0;
}

}  // namespace sampler::unwind
