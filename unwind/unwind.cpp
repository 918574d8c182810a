#include "unwind/unwind.h"

#include <array>

#include "symbols/byte_reader.h"
#include "unwind/code_patterns.h"
#include "unwind/step.h"

namespace sampler::unwind {
namespace {

namespace reg = attach::reg;

constexpr int most_signal_frames = 4096;

// An address of the process, and what is known of the code there.
struct Location {
  const symbols::MappedCode* code = nullptr;
  std::uint64_t offset = 0;
  const Place* place = nullptr;  // null for code from no file
};

class Walker {
 public:
  Walker(const attach::Snapshot& snapshot, const symbols::AddressSpace& space, RuleCache& cache, Frames& frames)
      : cursor_{snapshot.time, snapshot.registers, StackReader(snapshot.stack), space, true, snapshot.notes},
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
    for (FrameStepper* stepper : steppers) stepper->end(cursor_, frames_, *end);
    return {*end, stack_.last_piece(), stack_.read_end(), cursor_.wants_stop};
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

  Location locate(std::uint64_t address) const {
    const symbols::MappedCode* code = cursor_.space.find(address);
    if (code == nullptr) return {};
    const std::uint64_t offset = address - code->bias;
    return {code, offset, code->module->is_readable() ? &cache_.at(*code->module, offset) : nullptr};
  }

  Place::Return judge_return(const Location& call, std::uint64_t address) const {
    if (call.place != nullptr) return call.place->as_return;
    if (call.code == nullptr) return Place::Return::invalid;
    std::array<std::uint8_t, longest_call> room{};
    // The call may be among the first bytes of its mapping.
    const bool is_first = cursor_.space.find(address - room.size()) == nullptr;
    const auto before = std::span(room).first(is_first ? address - call.code->start : room.size());
    const bool follows_call =
        cursor_.space.read_live_code(address - before.size(), before) && ends_with_call(before);
    return follows_call ? Place::Return::after_call : Place::Return::invalid;
  }

  std::optional<WalkEnd> visit_frame(std::span<FrameStepper* const> steppers) {
    const std::uint64_t sp = registers_.sp();
    for (FrameStepper* stepper : steppers) {
      const auto taken = stepper->step(cursor_, frames_);
      if (!taken) continue;
      if (taken->end) return taken->end;
      cursor_.was_interrupted = false;
      return registers_.sp() > sp ? std::nullopt : std::optional(WalkEnd::no_progress);
    }

    const std::uint64_t pc = registers_.pc();
    Location here = locate(cursor_.place());
    if (cursor_.was_interrupted && here.code == nullptr) return WalkEnd::unknown_code;
    if (!cursor_.was_interrupted) {
      const Place::Return kind = judge_return(here, pc);
      if (kind == Place::Return::planted) here = locate(pc);
      if (kind == Place::Return::invalid || here.code == nullptr) return WalkEnd::bad_return_address;
    }
    frames_.push_back({here.code->module->id(), here.offset});
    if (here.place != nullptr && here.place->ends_walk) {
      return here.place->is_root_as_caller && !cursor_.was_interrupted ? WalkEnd::root : WalkEnd::no_unwind_info;
    }
    if (cursor_.was_interrupted && here.place != nullptr && here.place->rule_if_interrupted)
      return step_by_rule(here, *here.place->rule_if_interrupted);
    return here.place != nullptr && here.place->rule ? step_by_rule(here, *here.place->rule)
                                                     : step_by_frame_pointer(here);
  }

  std::optional<WalkEnd> step_by_rule(const Location& here, const symbols::FrameRule& rule) {
    const std::uint64_t sp = registers_.sp();
    auto end = step(rule, registers_, stack_);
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
    if (rule.is_signal_frame)
      return ++signal_frames_ > most_signal_frames ? std::optional(WalkEnd::no_progress) : std::nullopt;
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
    const symbols::MappedCode* caller = cursor_.space.find(return_address - 1);
    if (!function || caller == nullptr) return false;
    const auto distance = direct_call_distance(
        symbols::slice(caller->module->code_at(return_address - caller->bias - longest_call), 0, longest_call));
    return distance && return_address + static_cast<std::uint64_t>(*distance) == function->start + here.code->bias;
  }

  bool holds_return_address(std::uint64_t start, std::uint64_t end) {
    for (std::uint64_t slot = start; slot < end; slot += sizeof(std::uint64_t)) {
      const std::uint64_t value = stack_.read(slot).value_or(0);
      if (judge_return(locate(value - 1), value) != Place::Return::invalid) return true;
    }
    return false;
  }

  Cursor cursor_;
  attach::Registers& registers_ = cursor_.registers;
  StackReader& stack_ = cursor_.stack;
  RuleCache& cache_;
  Frames& frames_;
  int signal_frames_ = 0;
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
  return {snapshot.ready_frames_are_cut ? WalkEnd::cut_by_system : WalkEnd::root};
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
