#include "unwind/rule_cache.h"

#include "attach/registers.h"
#include "symbols/byte_reader.h"
#include "symbols/pe/unwind_codes.h"
#include "unwind/go_frames.h"
#include "unwind/x86_64/code_patterns.h"
#include "unwind/x86_64/generated_frames.h"

namespace sampler::unwind {
namespace {

using symbols::Module;
using symbols::ValueRule;

constexpr std::size_t most_places = 100'000;
constexpr std::size_t most_shapes = 200'000;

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
  const auto [entry, is_new] = places_.try_emplace({module.id(), offset});
  if (is_new) entry->second = examine(module, offset);
  return entry->second;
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
  const FrameShape* shape = nullptr;
  if (const auto function = module.symbol(offset)) {
    // The cold part of a function is entered with the frame already built.
    if (function->name.find(".cold") == std::string_view::npos) shape = shape_at(module, *function, true, offset);
  } else if (const auto stretch = module.uncharted_range(offset)) {
    shape = shape_at(module, *stretch, false, offset);
  }
  return shape != nullptr ? shape->rule() : std::nullopt;
}

const FrameShape* RuleCache::shape_at(Module& module, symbols::AddressRange range, bool is_function,
                                      std::uint64_t offset) {
  if (range.end - range.start > ShapeMap::longest_code) return nullptr;
  const auto [entry, is_new] = shapes_.try_emplace({module.id(), range.start});
  if (is_new) {
    const attach::Bytes code = symbols::slice(module.code_at(range.start), 0, range.end - range.start);
    entry->second =
        is_function ? ShapeMap::of_function(code, range.start) : ShapeMap::of_stretch(code, range.start);
    shape_count_ += entry->second.size();
  }
  return entry->second.find(offset);
}

std::optional<std::uint64_t> RuleCache::frame_size(Module& module, std::uint64_t offset) {
  const auto function = module.unwind_range(offset);
  if (!function) return std::nullopt;
  const auto& first = at(module, function->start).rule;
  const bool is_entered_by_call = first && first->cfa.kind == ValueRule::Kind::is_register &&
                                  first->cfa.source == attach::reg::sp && first->cfa.offset == FrameShape::at_entry;
  const FrameShape* shape = is_entered_by_call ? shape_at(module, *function, true, offset) : nullptr;
  if (shape == nullptr || !shape->sp || !shape->fp || *shape->sp < *shape->fp) return std::nullopt;
  return *shape->sp - *shape->fp;
}

void RuleCache::trim() {
  if (places_.size() > most_places) places_.clear();
  if (shape_count_ > most_shapes) {
    shapes_.clear();
    shape_count_ = 0;
  }
}

}  // namespace sampler::unwind
