#include "unwind/runtimes/go/parked_stacks.h"

namespace sampler::unwind::go {

const ParkedStack& ParkedStacks::walk(const Goroutine& goroutine, attach::Bytes copy) {
  cache_.trim();
  walked_.second.clear();
  slots_.clear();
  walked_.first = find_frames(goroutine, copy);
  const auto [entry, is_new] = known_.try_emplace(walked_);
  ParkedStack& stack = entry->second;
  if (is_new) {
    stack = {std::make_shared<const Frames>(walked_.second), walked_.first, {}, slots_};
    for (const Frame& frame : walked_.second) stack.functions.push_back(function_of(frame));
    frame_count_ += walked_.second.size();
  }
  return stack;
}

WalkEnd ParkedStacks::find_frames(const Goroutine& goroutine, attach::Bytes copy) {
  namespace reg = attach::reg;
  constexpr bool has_link_register = reg::return_address != reg::pc;
  constexpr std::size_t most_with_slots = 8;
  constexpr std::uint64_t first_argument_end = has_link_register ? 16 : 8;
  Frames& frames = walked_.second;
  StackReader stack({});
  stack.add_other(goroutine.sp, copy);
  attach::Registers registers;
  registers.set(reg::return_address, goroutine.link_register);
  registers.set(reg::pc, goroutine.pc);
  registers.set(reg::sp, goroutine.sp);

  bool has_gap = false;
  // One that has never run is at the start of its function.
  Location here =
      goroutine.pc == goroutine.start_pc ? locator_.locate(goroutine.pc) : locator_.locate_return(goroutine.pc);
  for (GoRole callee = GoRole::ordinary; here.place != nullptr && here.place->go_function != 0;) {
    const GoRole role = here.place->go_role;
    // Go puts a dummy frame where the call of C was.
    const bool is_gap = callee == GoRole::called_by_c && role != GoRole::root;
    has_gap = has_gap || is_gap;
    frames.push_back(is_gap ? gap_ : here.frame());
    if (role == GoRole::root) return has_gap ? WalkEnd::runtime_unread : WalkEnd::root;
    if (!here.place->rule) return WalkEnd::no_unwind_info;
    // With a link register, a signal handler leaves it outside the frame that it makes.
    if (role == GoRole::injected ? has_link_register : role != GoRole::ordinary && role != GoRole::called_by_c)
      return WalkEnd::runtime_unread;

    const std::uint64_t sp = registers.sp();
    if (const auto end = step(*here.place->rule, registers, stack)) return *end;
    if (registers.sp() <= sp && frames.size() > 1) return WalkEnd::no_progress;
    if (frames.size() <= most_with_slots)
      slots_.push_back({sp - goroutine.sp, registers.sp() - goroutine.sp + first_argument_end});
    here = role == GoRole::ordinary ? locator_.locate_return(registers.pc()) : locator_.locate(registers.pc());
    callee = role;
  }
  return WalkEnd::bad_return_address;
}

std::string_view ParkedStacks::function_of(const Frame& frame) const {
  const symbols::MappedCode* code =
      locator_.space.find_module([&](const symbols::Module& module) { return module.id() == frame.code; });
  const auto function = code != nullptr ? code->module->symbol(frame.offset) : std::nullopt;
  return function ? plain_go_name(function->name) : "";
}

}  // namespace sampler::unwind::go
