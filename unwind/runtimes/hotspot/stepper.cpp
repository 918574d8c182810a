#include "unwind/runtimes/hotspot/stepper.h"

#include "unwind/code_patterns.h"
#include "unwind/step.h"
#include "unwind/x86_64/generated_frames.h"

namespace sampler::unwind::hotspot {
namespace {

namespace reg = attach::reg;
using attach::Bytes;
using symbols::Tier;

// Below rbp in an interpreted frame.
constexpr std::uint64_t callers_sp_slot = 8;
constexpr std::uint64_t method_slot = 24;
constexpr std::uint64_t bytecode_slot = 64;
constexpr std::uint64_t fixed_slots = 72;

constexpr std::uint64_t largest_frame = 1U << 20;

// `code.size()` if it is not there.
std::size_t place_of(Bytes code, std::initializer_list<std::uint8_t> pattern) {
  return static_cast<std::size_t>(std::search(code.begin(), code.end(), pattern.begin(), pattern.end()) -
                                  code.begin());
}

bool is_adapter(const Blob& blob) { return blob.name.find("adapter") != std::string::npos; }

// On the way into the interpreter, r13 is first borrowed for another use, and then set for good.
bool has_noted_callers_sp(Bytes passed) {
  // mov %rsp, %r13
  const Bytes rest = passed.subspan(std::min(place_of(passed, {0x4c, 0x8b, 0xec}) + 1, passed.size()));
  // The same, or lea 8(%rsp), %r13
  return std::min(place_of(rest, {0x4c, 0x8b, 0xec}), place_of(rest, {0x4c, 0x8d, 0x6c, 0x24, 0x08})) < rest.size();
}

symbols::Naming naming_of(std::vector<symbols::SourceFrame> sources, Tier tier) {
  const std::string class_name = sources.back().class_name;
  return {std::move(sources), true, {symbols::CodeKind::managed, tier, class_name}};
}

}  // namespace

void Stepper::start_round() {
  constexpr std::size_t most_places = 200'000;
  methods_.start_round();
  cache_.start_round();
  if (interpreted_.size() > most_places) interpreted_.clear();
}

bool Stepper::follows_call(std::uint64_t pc) { return ends_with_call(code_at(pc - longest_call, longest_call)); }

// The interpreter pushes its return addresses by hand.
bool Stepper::can_return_to(std::uint64_t pc) {
  if (!cache_.contains(pc)) return false;
  if (pc == layout_.call_stub_return || cache_.codelet_at(pc) != nullptr) return true;
  const Blob* blob = cache_.find(pc);
  return blob != nullptr &&
         (blob->has_point_at(pc) || std::ranges::count(blob->deopt_handlers, pc) > 0 || follows_call(pc));
}

bool Stepper::holds_return_address(Cursor& cursor, std::uint64_t start, std::uint64_t end) {
  for (std::uint64_t slot = start; slot < end; slot += 8) {
    const std::uint64_t value = cursor.stack.read(slot).value_or(0);
    if (cache_.codelet_at(value) == nullptr && can_return_to(value)) return true;
  }
  return false;
}

// The caller whose stack ends at `sp`, with its return address and its rbp just below.
Stepper::Found Stepper::above(Cursor& cursor, std::uint64_t sp) {
  return checked({cursor.stack.read(sp - 8).value_or(0), sp, cursor.stack.read(sp - 16)});
}

// The same, if rbp is still the caller's.
Stepper::Found Stepper::frameless(Cursor& cursor, std::uint64_t sp) {
  return checked({cursor.stack.read(sp - 8).value_or(0), sp, cursor.registers.get(reg::fp)});
}

void Stepper::add_interpreted(const std::shared_ptr<const Method>& method, std::uint64_t bytecode_address,
                              Frames& frames) {
  const std::uint64_t offset = bytecode_address - method->bytecodes;
  const auto [entry, is_new] = interpreted_.try_emplace({method, offset < method->bytecode_count ? offset : -1});
  if (is_new)
    entry->second = host_.modules.jit().add(naming_of({method->at(entry->first.second)}, Tier::interpreted));
  frames.push_back(host_.frame_in(entry->second));
}

// While a frame is built, rbx is its method and r13 its caller's sp. While it is removed, rbx is that sp.
// None if the frame is whole.
std::optional<Stepper::Found> Stepper::leave_unfinished(Cursor& cursor, const CodeCache::Codelet& codelet,
                                                        Frames& frames) {
  const attach::Registers& registers = cursor.registers;
  const std::uint64_t pc = registers.pc();
  const std::uint64_t sp = registers.sp();
  const std::uint64_t fp = registers.get(reg::fp).value_or(0);
  const std::uint64_t rbx = registers.get(reg::rbx).value_or(0);
  const std::uint64_t r13 = registers.get(reg::r13).value_or(0);
  constexpr std::size_t longest_exit = 8;
  const std::vector<std::uint8_t> last = code_at(pc - longest_exit, longest_exit + 2);
  // leave; pop %r13
  if (const std::size_t at = place_of(last, {0xc9, 0x41, 0x5d}); at < longest_exit)
    return checked({at + 1 == longest_exit ? cursor.stack.read(sp).value_or(0) : r13, rbx, fp});
  if (!codelet.is_method_entry) return std::nullopt;

  // push %rax; push %rbp; mov %rsp, %rbp. Before these, rax has the return address while the locals are pushed.
  const std::uint64_t start =
      codelet.start + place_of(code_at(codelet.start, std::min(codelet.end - codelet.start, largest_frame)),
                               {0x50, 0x55, 0x48, 0x8b, 0xec});
  const bool has_frame = pc >= start + 5;
  if (has_frame && fp - method_slot >= sp) return std::nullopt;
  if (const auto method = methods_.find(rbx)) add_interpreted(method, 0, frames);
  Found caller = has_frame ? above(cursor, fp + 16) : frameless(cursor, pc == start + 2 ? sp + 16 : sp + 8);
  if (!caller && pc <= start) caller = checked({registers.get(reg::rax).value_or(0), 0, fp});
  if (caller) caller->sp = std::max(r13, sp + 8);
  return caller;
}

Stepper::Found Stepper::leave_interpreted(Cursor& cursor, Frames& frames) {
  const std::uint64_t sp = cursor.registers.sp();
  const std::uint64_t fp = cursor.registers.get(reg::fp).value_or(0);
  if (cursor.was_interrupted) {
    if (const auto caller = leave_unfinished(cursor, *cache_.codelet_at(cursor.registers.pc()), frames))
      return *caller;
    // Compiled code uses rbp for anything, so that may still be the frame of a method further out.
    if (fp - sp > largest_frame || holds_return_address(cursor, sp, fp - fixed_slots)) return std::nullopt;
  }
  const auto method = methods_.find(cursor.stack.read(fp - method_slot).value_or(0));
  if (fp - sp > largest_frame || !method) return std::nullopt;
  add_interpreted(
      method,
      (cursor.was_interrupted ? cursor.registers.get(reg::r13) : cursor.stack.read(fp - bytecode_slot)).value_or(0),
      frames);
  // Its locals have extended its caller's stack.
  Found caller = above(cursor, fp + 16);
  if (caller) caller->sp = cursor.stack.read(fp - callers_sp_slot).value_or(0);
  return caller;
}

// None if the frame is whole.
std::optional<Stepper::Found> Stepper::leave_prologue_or_epilogue(Cursor& cursor, const Blob& blob) {
  constexpr std::size_t longest_prologue = 256;
  const std::uint64_t pc = cursor.registers.pc();
  const std::uint64_t sp = cursor.registers.sp();
  if (pc <= blob.entry && blob.entry - blob.start < longest_prologue) return frameless(cursor, sp + 8);
  if (pc - blob.entry < longest_prologue && (pc < blob.frame_complete || pc - blob.entry < 24)) {
    const FrameShape shape = shape_from_prologue(code_at(blob.entry, longest_prologue), pc - blob.entry);
    // Nothing changes rbp before it is saved, but for the copy of sp that a native method makes.
    if (shape.sp && !shape.fp && (*shape.sp < blob.frame_size || shape.callee_saved[0] == FrameShape::in_register))
      return frameless(cursor, sp + *shape.sp);
    if (shape.sp && *shape.sp < blob.frame_size) return above(cursor, sp + *shape.sp);
  }
  // pop %rbp; cmp poll(%r15), %rsp; ja poll; ret
  const std::vector<std::uint8_t> next = code_at(pc, 8);
  if (next.size() < 8) return std::nullopt;
  if (next[0] == 0x5d && (next[1] == 0x49 || next[1] == 0xc3)) return above(cursor, sp + 16);
  const bool has_left = next[0] == 0xc3 || (next[0] == 0x49 && next[1] == 0x3b && (next[2] & 0x3f) == 0x27) ||
                        (next[0] == 0x0f && next[1] == 0x87 && next[6] == 0xc3);
  if (!has_left) return std::nullopt;
  return frameless(cursor, sp + 8);
}

// Intrinsics and barriers push a few words. The slots that they move into view may hold stale return addresses, but
// those follow calls to other methods.
Stepper::Found Stepper::search_above(Cursor& cursor, const Blob& blob) {
  constexpr std::uint64_t most_pushed = 48;
  for (std::uint64_t words = 1; words <= most_pushed; ++words) {
    const Found caller = above(cursor, cursor.registers.sp() + blob.frame_size + 8 * words);
    if (!caller) continue;
    if (cache_.codelet_at(caller->pc) != nullptr || caller->pc == layout_.call_stub_return) {
      if (caller->fp && *caller->fp - caller->sp < largest_frame) return caller;
      continue;
    }
    const auto distance = direct_call_distance(code_at(caller->pc - longest_call, longest_call));
    const Blob* callee = distance ? cache_.find(caller->pc + *distance) : nullptr;
    if (callee != nullptr && (callee == &blob || callee->name.starts_with("vtable"))) return caller;
  }
  return std::nullopt;
}

Stepper::Found Stepper::leave_compiled(Cursor& cursor, Blob& blob, Frames& frames) {
  const std::uint64_t sp = cursor.registers.sp();
  std::uint64_t pc = cursor.registers.pc();
  if (!cursor.was_interrupted && std::ranges::count(blob.deopt_handlers, pc) > 0)
    pc = cursor.stack.read(sp + blob.original_pc).value_or(0);
  if (!blob.contains(pc)) return std::nullopt;
  const auto [entry, is_new] = blob.named.try_emplace(2 * pc + (cursor.was_interrupted ? 1 : 0));
  if (is_new)
    entry->second = host_.modules.jit().add(naming_of(scopes_.at(blob, pc, !cursor.was_interrupted), blob.tier));
  frames.push_back(host_.frame_in(entry->second));
  if (const auto caller = cursor.was_interrupted ? leave_prologue_or_epilogue(cursor, blob) : std::nullopt)
    return *caller;
  const Found caller = above(cursor, sp + blob.frame_size);
  return caller || (!cursor.was_interrupted && blob.has_point_at(pc)) ? caller : search_above(cursor, blob);
}

// Native code calls some stubs too, and needs all of its registers.
bool Stepper::follow_to_return(Cursor& cursor) {
  const auto rule = stub_rule(code_at(cursor.registers.pc(), longest_stub));
  attach::Registers caller = cursor.registers;
  if (!rule || unwind::step(*rule, caller, cursor.stack)) return false;
  if (cache_.contains(caller.pc()) ? !can_return_to(caller.pc()) : !follows_call(caller.pc())) return false;
  cursor.registers = caller;
  return true;
}

// Some have a frame of known size, most of the rest push rbp, and those that pass a call on have no frame.
Stepper::Found Stepper::leave_stub(Cursor& cursor, const Blob& blob) {
  constexpr std::uint64_t largest_stub_frame = 8192;
  const std::uint64_t sp = cursor.registers.sp();
  const std::uint64_t fp = cursor.registers.get(reg::fp).value_or(0);
  Found caller;
  if (cursor.was_interrupted) {
    const bool has_pushed_fp = code_at(cursor.registers.pc() - 1, 2) == std::vector<std::uint8_t>{0x55, 0x48};
    caller = frameless(cursor, sp + (has_pushed_fp ? 16 : 8));
    // An adapter moves arguments and return address, and keeps the caller's sp in r13.
    if (is_adapter(blob)) {
      if (!caller) caller = checked({cursor.registers.get(reg::rax).value_or(0), sp + 8, fp});
      if (caller && has_noted_callers_sp(code_at(blob.start, cursor.registers.pc() - blob.start)))
        caller->sp = cursor.registers.get(reg::r13).value_or(0);
      return caller;
    }
  } else if (blob.frame_size > 0) {
    caller = above(cursor, sp + blob.frame_size);
  }
  if (caller || fp - sp > largest_stub_frame) return caller;
  // An interpreted caller's rbp looks the same.
  const bool is_callers = methods_.find(cursor.stack.read(fp - method_slot).value_or(0)) &&
                          fp - sp >= fixed_slots &&
                          cursor.stack.read(fp - callers_sp_slot).value_or(0) - fp < largest_frame;
  // The barrier at a method's entry pushes -1 first.
  return is_callers ? std::nullopt : above(cursor, fp + (cursor.stack.read(fp + 8) == UINT64_MAX ? 24 : 16));
}

std::optional<FrameStepper::Step> Stepper::step(Cursor& cursor, Frames& frames) {
  const std::uint64_t pc = cursor.registers.pc();
  if (!cache_.contains(pc)) return std::nullopt;
  const auto fp = cursor.registers.get(reg::fp);
  Found caller;
  bool needs_fp = true;
  if (pc == layout_.call_stub_return) {
    // The way from C++ into Java.
    if (const auto to = fp ? cursor.stack.read(*fp + 8) : std::nullopt)
      caller = {*to, *fp + 16, cursor.stack.read(*fp)};
  } else if (cache_.codelet_at(pc) != nullptr) {
    caller = leave_interpreted(cursor, frames);
  } else if (Blob* blob = cache_.find(pc); blob == nullptr) {
    return FrameStepper::Step{WalkEnd::unknown_code};
  } else if (blob->method) {
    needs_fp = false;
    caller = leave_compiled(cursor, *blob, frames);
  } else {
    frames.push_back(host_.frame_in(host_.modules.jit().add(symbols::stub_naming())));
    if (cursor.was_interrupted && !is_adapter(*blob) && follow_to_return(cursor)) return FrameStepper::Step{};
    caller = leave_stub(cursor, *blob);
  }
  if (!caller) {
    constexpr std::uint64_t usual_frame = 1024;
    const bool is_cut = !cursor.stack.read(cursor.registers.sp() + usual_frame);
    return FrameStepper::Step{needs_fp && !fp ? WalkEnd::missing_register
                              : is_cut        ? WalkEnd::outside_snapshot
                                              : WalkEnd::bad_return_address};
  }
  cursor.registers.keep_only(0);
  cursor.registers.set(reg::pc, caller->pc);
  cursor.registers.set(reg::sp, caller->sp);
  if (caller->fp) cursor.registers.set(reg::fp, *caller->fp);
  return FrameStepper::Step{};
}

}  // namespace sampler::unwind::hotspot
