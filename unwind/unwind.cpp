#include "unwind/unwind.h"

#include "unwind/code_patterns.h"
#include "unwind/go_stacks.h"
#include "unwind/locator.h"
#include "unwind/step.h"

namespace sampler::unwind {
namespace {

namespace reg = attach::reg;

constexpr int most_stack_changes = 4096;

class Walker {
 public:
  Walker(const attach::Snapshot& snapshot, const symbols::AddressSpace& space, RuleCache& cache, Frames& frames)
      : snapshot_(snapshot),
        cursor_{snapshot.time, snapshot.registers, StackReader(snapshot.stack), space, true, snapshot.notes},
        cache_(cache),
        frames_(frames) {}

  Walk run(std::span<FrameStepper* const> steppers) {
    std::optional<WalkEnd> end;
    if (!registers_.has(reg::pc) || !registers_.has(reg::sp)) end = WalkEnd::missing_register;
    for (FrameStepper* stepper : steppers) stepper->begin(cursor_);
    while (!end) {
      if (steppers.empty() && !cursor_.was_interrupted) pass_plain_frames();
      end = is_at_root_ ? WalkEnd::root : frames_.size() < max_frames ? visit_frame(steppers) : WalkEnd::too_deep;
    }
    if (end == WalkEnd::outside_snapshot) end = follow_frame_chain(snapshot_, cursor_, locator_, frames_);
    for (FrameStepper* stepper : steppers) stepper->end(cursor_, frames_, *end);
    return {*end,
            stack_.last_piece(),
            stack_.read_end(),
            cursor_.wants_stop,
            stack_.has_left_own_stack(),
            cursor_.came_late};
  }

 private:
  // A short way for what `visit_frame` would do. It stops at the first frame that needs any thought.
  void pass_plain_frames() {
    const symbols::MappedCode* code = nullptr;
    while (frames_.size() < max_frames) {
      const std::uint64_t pc = registers_.pc();
      if (code == nullptr || !code->contains(pc - 1)) code = cursor_.space.find(pc - 1);
      if (code == nullptr) return;
      const Frame frame = {code->module->id(), pc - 1 - code->bias};
      const Place* place = cache_.recent(frame);
      if (place == nullptr || !place->as_plain_caller || !place->as_plain_caller->try_step(registers_, stack_))
        return;
      frames_.push_back(frame);
      is_at_root_ = registers_.pc() == 0 && !place->rule_is_derived;
    }
  }

  std::optional<WalkEnd> visit_frame(std::span<FrameStepper* const> steppers) {
    const std::uint64_t sp = registers_.sp();
    for (FrameStepper* stepper : steppers) {
      const auto taken = stepper->step(cursor_, frames_);
      if (!taken) continue;
      if (taken->end) return taken->end;
      // On arm64 a call pushes nothing.
      const bool may_have_no_frame = std::exchange(cursor_.was_interrupted, false) && frame_size_at_entry == 0;
      return registers_.sp() > sp || (registers_.sp() == sp && may_have_no_frame)
                 ? std::nullopt
                 : std::optional(WalkEnd::no_progress);
    }

    const Location here =
        cursor_.was_interrupted ? locator_.locate(registers_.pc()) : locator_.locate_return(registers_.pc());
    if (here.code == nullptr) return cursor_.was_interrupted ? WalkEnd::unknown_code : end_without_call();
    frames_.push_back(here.frame());
    if (here.place != nullptr && here.place->is_root_as_caller && !cursor_.was_interrupted) return WalkEnd::root;
    if (here.place != nullptr && here.place->ends_walk) return WalkEnd::no_unwind_info;
    if (cursor_.was_interrupted && here.place != nullptr && here.place->rule_is_derived &&
        starts_new_thread(here.code->module->code_at(here.offset), registers_))
      return WalkEnd::root;
    if (cursor_.was_interrupted && here.place != nullptr && here.place->rule_if_interrupted)
      return step_by_rule(here, *here.place->rule_if_interrupted);
    if (here.place != nullptr && switches_stacks(here.place->go_role)) {
      if (const auto end = cross_go_stacks(cursor_, locator_, here, frames_)) return end;
      cursor_.was_interrupted = false;
      return count_stack_change();
    }
    return here.place != nullptr && here.place->rule ? step_by_rule(here, *here.place->rule)
                                                     : step_by_frame_pointer(here);
  }

  // A fiber's first function returns to the start of one that ends the fiber. Wrong tables can lead to a pointer to
  // a function too, so they alone are not believed.
  WalkEnd end_without_call() {
    const Location exit = locator_.locate(registers_.pc());
    if (exit.place == nullptr || frames_.empty()) return WalkEnd::bad_return_address;
    symbols::Module& module = *exit.code->module;
    const auto function = module.unwind_range(exit.offset);
    const auto symbol = module.symbol(exit.offset);
    const bool is_start = (function && function->start == exit.offset) || (symbol && symbol->start == exit.offset);
    if (!is_start) return WalkEnd::bad_return_address;
    const symbols::MappedCode* callee =
        cursor_.space.find_module([&](const symbols::Module& other) { return other.id() == frames_.back().code; });
    if (callee == nullptr || !cache_.is_confirmed(*callee->module, frames_.back().offset))
      return WalkEnd::bad_return_address;
    frames_.push_back(exit.frame());
    return WalkEnd::root;
  }

  // On another stack, sp tells nothing of progress.
  std::optional<WalkEnd> count_stack_change() {
    return ++stack_changes_ > most_stack_changes ? std::optional(WalkEnd::no_progress) : std::nullopt;
  }

  std::optional<WalkEnd> step_by_rule(const Location& here, const symbols::FrameRule& rule) {
    const std::uint64_t sp = registers_.sp();
    const bool is_plain = !cursor_.was_interrupted && here.place->as_plain_caller &&
                          here.place->as_plain_caller->try_step(registers_, stack_);
    auto end = is_plain ? std::nullopt : step(rule, registers_, stack_);
    // The kernel does not show the frame pointer of a blocked thread.
    if (end == WalkEnd::missing_register && !registers_.has(reg::fp)) {
      if (const auto size = cache_.frame_size(*here.code->module, here.offset)) {
        registers_.set(reg::fp, sp + *size);
        end = step(rule, registers_, stack_);
      }
    }
    if (end) return end;

    // `vfork` keeps its return address in a register, so its caller's sp is its own.
    const bool went_up = registers_.sp() > sp || (registers_.sp() == sp && cursor_.was_interrupted);
    cursor_.was_interrupted = rule.is_signal_frame;
    if (rule.is_signal_frame) return count_stack_change();
    if (!went_up) return WalkEnd::no_progress;
    return registers_.pc() == 0 && !here.place->rule_is_derived ? std::optional(WalkEnd::root) : std::nullopt;
  }

  // If this function has no frame of its own, rbp is that of a caller, and following it would skip callers unseen.
  std::optional<WalkEnd> step_by_frame_pointer(const Location& here) {
    constexpr std::uint64_t largest_frame = 64U << 10;
    if (frame_pointer_rule() == nullptr) return WalkEnd::no_unwind_info;
    const auto fp = registers_.get(reg::fp);
    if (!fp) return WalkEnd::missing_register;
    const std::uint64_t sp = registers_.sp();
    attach::Registers caller = registers_;
    if (*fp - sp > largest_frame || *fp % sizeof(std::uint64_t) != 0 ||
        step(*frame_pointer_rule(), caller, stack_)) {
      return WalkEnd::no_unwind_info;
    }
    if (!was_called_from(here, caller.pc()) && holds_return_address(sp, *fp)) return WalkEnd::no_unwind_info;
    registers_ = caller;
    cursor_.was_interrupted = false;
    return std::nullopt;
  }

  bool was_called_from(const Location& here, std::uint64_t return_address) const {
    const auto function = here.code->module->symbol(here.offset);
    return function && direct_callee(locator_.space, return_address) == function->start + here.code->bias;
  }

  bool holds_return_address(std::uint64_t start, std::uint64_t end) {
    for (std::uint64_t slot = start; slot < end; slot += sizeof(std::uint64_t)) {
      const std::uint64_t value = stack_.read(slot).value_or(0);
      if (locator_.locate_return(value).code != nullptr) return true;
    }
    return false;
  }

  const attach::Snapshot& snapshot_;
  Cursor cursor_;
  attach::Registers& registers_ = cursor_.registers;
  StackReader& stack_ = cursor_.stack;
  RuleCache& cache_;
  Locator locator_{cursor_.space, cache_};
  Frames& frames_;
  int stack_changes_ = 0;
  bool is_at_root_ = false;
};

// The system has found each of them, so one that is in no file is generated code.
Walk adopt_ready_frames(const attach::Snapshot& snapshot, const symbols::AddressSpace& space, Frames& frames) {
  for (const std::uint64_t pc : snapshot.ready_frames) {
    const std::uint64_t address = frames.empty() ? pc : pc - 1;
    const symbols::MappedCode* code = space.find(address);
    frames.push_back(code != nullptr ? Frame{code->module->id(), address - code->bias}
                                     : Frame{symbols::anonymous_code, address});
  }
  return {snapshot.ready_frames_are_truncated ? WalkEnd::truncated_by_system : WalkEnd::root};
}

}  // namespace

Walk unwind(const attach::Snapshot& snapshot, const symbols::AddressSpace& space, RuleCache& cache, Frames& frames,
            std::span<FrameStepper* const> steppers) {
  frames.clear();
  cache.trim();
  if (!snapshot.ready_frames.empty()) return adopt_ready_frames(snapshot, space, frames);
  return Walker(snapshot, space, cache, frames).run(steppers);
}

}  // namespace sampler::unwind
