#include "unwind/go_callers.h"

#include "unwind/code_patterns.h"
#include "unwind/go_code.h"

namespace sampler::unwind {
namespace {

// A function that makes no frame may have passed the call on with a jump. So does `systemstack`, if it is there
// already.
bool may_have_called(const Locator& locator, const Location& here, std::uint64_t return_address) {
  const auto callee = direct_callee(locator.space, return_address);
  if (callee == here.place->go_function + here.code->bias) return true;
  if (switches_stacks(here.place->go_role)) return false;
  if (!callee) return true;
  const Location target = locator.locate(*callee);
  // Or the bytes of an indirect call only looked like a direct one.
  if (target.place == nullptr || target.place->go_function != target.offset) return true;
  return target.place->go_role == GoRole::runs_closure ||
         !read_go_prologue(target.code->module->code_at(target.offset)).sets_frame_pointer;
}

// In the module of `here`.
std::optional<symbols::Symbol> function_called_from(const Locator& locator, const Location& here,
                                                    std::uint64_t return_address) {
  const auto called = direct_callee(locator.space, return_address);
  const auto function = called ? here.code->module->symbol(*called - here.code->bias) : std::nullopt;
  return function && called == function->start + here.code->bias ? function : std::nullopt;
}

// Up to Go 1.20, `systemstack` and `asmcgocall` make no frame. Nor does a small leaf in any version.
std::optional<std::uint64_t> find_skipped_call(const Locator& locator, const Location& here, const Frames& frames,
                                               std::uint64_t recorded) {
  constexpr std::uint64_t largest_runtime = 2U << 20;
  symbols::Module& module = *here.code->module;
  const std::uint64_t callee = here.place->go_function;
  std::optional<std::uint64_t> closure;
  if (here.place->go_role == GoRole::runs_closure && frames.size() > 1 && frames.rbegin()[1].code == module.id())
    closure = locator.cache.at(module, frames.rbegin()[1].offset).go_function;

  std::span<const std::uint64_t> calls;
  if (const auto caller = function_called_from(locator, here, recorded)) {
    calls = locator.cache.go_calls(module, *caller, callee, std::nullopt);
    if (calls.size() > 1 && closure) calls = locator.cache.go_calls(module, *caller, callee, closure);
  } else if (closure) {
    // Only the runtime calls it, whose assembly comes last.
    const std::uint64_t start = callee - std::min(largest_runtime, callee - (here.code->start - here.code->bias));
    calls = locator.cache.go_calls(module, {start, callee}, callee, closure);
  }
  return calls.size() == 1 ? std::optional(calls[0] + here.code->bias) : std::nullopt;
}

}  // namespace

std::uint64_t go_frame_size(const Location& here) {
  if (here.place == nullptr || !here.place->rule) return 0;
  const symbols::ValueRule& cfa = here.place->rule->cfa;
  return cfa.kind == symbols::ValueRule::Kind::is_register && cfa.source == attach::reg::sp ? cfa.offset : 0;
}

std::optional<Frame> find_go_caller(const Locator& locator, const Location& here, std::uint64_t recorded) {
  const auto caller = function_called_from(locator, here, recorded);
  if (!caller || std::cmp_not_equal(go_frame_size(here), frame_size_at_entry)) return std::nullopt;
  const symbols::Module& module = *here.code->module;
  const bool calls_it = locator.cache.go_calls(module, *caller, here.place->go_function, std::nullopt).size() > 1;
  return calls_it && read_go_prologue(module.code_at(caller->start)).sets_frame_pointer
             ? std::optional(Frame{module.id(), caller->start})
             : std::nullopt;
}

std::optional<std::uint64_t> find_go_return(const Locator& locator, const Location& here, const Frames& frames,
                                            std::uint64_t recorded) {
  if (here.place->has_go_frame_pointer)
    return may_have_called(locator, here, recorded) ? std::optional(recorded) : std::nullopt;
  if (std::cmp_not_equal(go_frame_size(here), frame_size_at_entry)) return std::nullopt;
  const auto found = find_skipped_call(locator, here, frames, recorded);
  const Location caller = found ? locator.locate_return(*found) : Location();
  return caller.place != nullptr && caller.place->has_go_frame_pointer ? found : std::nullopt;
}

}  // namespace sampler::unwind
