#include "unwind/runtimes/hotspot/stepper.h"

#include "unwind/code_patterns.h"

namespace sampler::unwind::hotspot {
namespace {

namespace reg = attach::reg;
using symbols::Tier;

constexpr const char* unread_name = "[unread Java]";

symbols::Naming naming_of(std::vector<symbols::SourceFrame> sources, Tier tier) {
  const std::string class_name = sources.back().class_name;
  return {std::move(sources), true, {symbols::CodeKind::managed, tier, class_name}};
}

symbols::Naming naming_of_stub(const std::string& name) {
  if (name.empty()) return symbols::stub_naming();
  return {{{name + " [stub]", name}}, true, {symbols::CodeKind::runtime}};
}

}  // namespace

void Stepper::start_round() {
  constexpr std::size_t most_places = 200'000;
  unloading_.look_at_code();
  stubs_.catch_up();
  methods_.start_round();
  cache_.start_round();
  if (interpreted_.size() > most_places) interpreted_.clear();
}

bool Stepper::follows_call(std::uint64_t pc) { return ends_with_call(code_at(pc - longest_call, longest_call)); }

// The interpreter pushes its return addresses by hand.
bool Stepper::can_return_to(std::uint64_t pc) {
  if (!cache_.contains(pc)) return false;
  if (pc == layout_.call_stub_return || pc == return_barrier() || cache_.codelet_at(pc) != nullptr) return true;
  const Blob* blob = cache_.find(pc);
  return blob != nullptr &&
         (blob->has_point_at(pc) || std::ranges::count(blob->deopt_handlers, pc) > 0 || follows_call(pc));
}

// A collection takes a method's code apart long before its counter shows that it has run.
bool Stepper::is_in_freed_code(std::uint64_t pc) {
  return cache_.contains(pc) && cache_.codelet_at(pc) == nullptr && cache_.find(pc) == nullptr;
}

bool Stepper::holds_return_address(Cursor& cursor, std::uint64_t start, std::uint64_t end) {
  for (std::uint64_t slot = start; slot < end; slot += 8) {
    const std::uint64_t value = cursor.stack.read(slot).value_or(0);
    if (is_in_freed_code(value) || (cache_.codelet_at(value) == nullptr && can_return_to(value))) return true;
  }
  return false;
}

// The caller whose stack ends at `sp`, with its return address and its frame pointer just below.
Stepper::Found Stepper::above(Cursor& cursor, std::uint64_t sp) {
  return checked({cursor.stack.read(sp - 8).value_or(0), sp, cursor.stack.read(sp - 16)});
}

Frame Stepper::unread_frame() {
  has_marked_frame_ = true;
  return context_.frame_in(context_.add_method(naming_of({{unread_name, unread_name}}, Tier::unknown)));
}

Frame Stepper::interpreted_frame(const std::shared_ptr<const Method>& method, std::uint64_t bytecode_address,
                                 attach::Time time) {
  if (time < method->since) return unread_frame();
  const std::uint64_t offset = bytecode_address - method->bytecodes;
  const auto [entry, is_new] = interpreted_.try_emplace({method, offset < method->bytecode_count ? offset : -1});
  if (is_new) entry->second = context_.add_method(naming_of({method->at(entry->first.second)}, Tier::interpreted));
  return context_.frame_in(entry->second);
}

Stepper::Found Stepper::leave_interpreted(Cursor& cursor, bool is_being_filled, Frames& frames) {
  const std::uint64_t sp = cursor.registers.sp();
  const std::uint64_t fp = cursor.registers.get(reg::fp).value_or(0);
  if (cursor.was_interrupted) {
    if (const auto caller = leave_unfinished(cursor, *cache_.codelet_at(cursor.registers.pc()), frames))
      return *caller;
  }
  const auto method = methods_.find(cursor.stack.read(fp - method_slot).value_or(0));
  // Its class may have been unloaded since.
  if (fp - sp > largest_frame || (!method && !is_being_filled && cursor.time >= unloading_.look()))
    return std::nullopt;
  const auto bytecode = cursor.was_interrupted ? cursor.registers.get(bytecode_register)
                                               : cursor.stack.read(fp - layout_.bytecode_slot());
  frames.push_back(is_being_filled || !method ? unread_frame()
                                              : interpreted_frame(method, bytecode.value_or(0), cursor.time));
  // Its locals have extended its caller's stack.
  Found caller = above(cursor, fp + 16);
  if (caller) caller->sp = cursor.stack.read(fp - callers_sp_slot).value_or(0);
  return caller;
}

// Intrinsics and barriers push a few words. The slots that they move into view may hold stale return addresses, but
// those follow calls to other methods. So may the true one, if its code was patched or replaced since. Once such
// an address is passed, only a call of this very code will do.
Stepper::Found Stepper::search_above(Cursor& cursor, const Blob& blob) {
  constexpr std::uint64_t most_pushed = 48;
  bool has_passed_code = false;
  for (std::uint64_t words = 0; words <= most_pushed; ++words) {
    const std::uint64_t sp = cursor.registers.sp() + blob.frame_size + 8 * words;
    const std::uint64_t pc = cursor.stack.read(sp - 8).value_or(0);
    if (!cache_.contains(pc)) continue;
    const Found caller = above(cursor, sp);
    if (cache_.codelet_at(pc) != nullptr || pc == layout_.call_stub_return) {
      if (caller && caller->fp && *caller->fp - sp < largest_frame) return has_passed_code ? std::nullopt : caller;
      continue;
    }
    const Blob* holder = cache_.find(pc);
    if (holder == nullptr) break;
    const auto distance = caller ? direct_call_distance(code_at(pc - longest_call, longest_call)) : std::nullopt;
    const Blob* callee = distance ? cache_.find(pc + *distance) : nullptr;
    if (callee == &blob || (callee != nullptr && callee->name.starts_with("vtable") && !has_passed_code))
      return caller;
    // The VM points a call elsewhere when its callee is compiled again, or must not be entered any more.
    if (callee != nullptr &&
        (callee->method == blob.method || callee->name.starts_with("resolve_") || callee->is_adapter()))
      break;
    has_passed_code |= holder->method != nullptr || holder->frame_size <= 0;
  }
  return std::nullopt;
}

void Stepper::add_compiled(Blob& blob, std::uint64_t pc, Sighting seen, Frames& frames) {
  has_hidden_inlining_ |= seen.was_interrupted && blob.tier != Tier::unknown && !layout_.has_exact_scopes;
  const std::uint64_t key = 2 * pc + (seen.was_interrupted ? 1 : 0);
  auto entry = blob.named.find(key);
  if (entry == blob.named.end()) {
    // The compilers record each call of a method, so one with no record shows a loss that is still under way.
    const bool has_lost_records =
        blob.has_lost_records || (seen.calls_java && blob.tier != Tier::unknown && !blob.has_point_at(pc));
    auto sources = has_lost_records ? std::nullopt : scopes_.at(blob, pc, !seen.was_interrupted, seen.time);
    if (!sources) {
      frames.push_back(unread_frame());
      frames.push_back(context_.frame_in(context_.add_method(naming_of({blob.method->source}, blob.tier))));
      return;
    }
    entry = blob.named.emplace(key, context_.add_method(naming_of(std::move(*sources), blob.tier))).first;
  }
  frames.push_back(context_.frame_in(entry->second));
}

// `blob` may have taken the place of the code that ran, so its frame's size must lead to a call that can come here.
Stepper::Found Stepper::leave_doubtful(Cursor& cursor, const Blob& blob) {
  const std::uint64_t pc = cursor.registers.pc();
  if (!blob.method ||
      (!cursor.was_interrupted && !blob.has_point_at(pc) && std::ranges::count(blob.deopt_handlers, pc) == 0))
    return std::nullopt;
  const auto early = cursor.was_interrupted ? leave_prologue_or_epilogue(cursor, blob) : std::nullopt;
  const Found caller = early ? *early : above(cursor, cursor.registers.sp() + blob.frame_size);
  if (!caller) return std::nullopt;
  if (cache_.codelet_at(caller->pc) != nullptr || caller->pc == layout_.call_stub_return)
    return caller->fp && *caller->fp - caller->sp < largest_frame ? caller : std::nullopt;
  const auto distance = direct_call_distance(code_at(caller->pc - longest_call, longest_call));
  const Blob* callee = distance ? cache_.find(caller->pc + *distance) : nullptr;
  return callee != nullptr && (!callee->method || callee->method == blob.method) ? caller : std::nullopt;
}

Stepper::Found Stepper::leave_compiled(Cursor& cursor, Blob& blob, bool calls_java, Frames& frames) {
  const std::uint64_t sp = cursor.registers.sp();
  std::uint64_t pc = cursor.registers.pc();
  if (!cursor.was_interrupted && std::ranges::count(blob.deopt_handlers, pc) > 0)
    pc = cursor.stack.read(sp + blob.original_pc).value_or(0);
  if (!blob.contains(pc)) return std::nullopt;
  add_compiled(blob, pc, {cursor.time, cursor.was_interrupted, calls_java}, frames);
  if (const auto caller = cursor.was_interrupted ? leave_prologue_or_epilogue(cursor, blob) : std::nullopt)
    return *caller;
  const Found caller = above(cursor, sp + blob.frame_size);
  if (caller || (!cursor.was_interrupted && blob.has_point_at(pc))) return caller;
  // Other code may have taken the caller's place.
  const bool may_be_freed = cache_.contains(cursor.stack.read(sp + blob.frame_size - 8).value_or(0)) &&
                            cursor.time < unloading_.look_at_code();
  return may_be_freed ? std::nullopt : search_above(cursor, blob);
}

std::optional<Stepper::Found> Stepper::cross_stub(Cursor& cursor, Blob& blob, Frames& frames) {
  const Stub* stub = stubs_.find(cursor.place());
  const auto [entry, is_new] = blob.named.try_emplace(stub != nullptr ? stub->start : 0);
  if (is_new) entry->second = context_.add_method(naming_of_stub(stub != nullptr ? stub->name : blob.name));
  frames.push_back(context_.frame_in(entry->second));
  is_deoptimising_ = blob.name == "UncommonTrapBlob" || blob.name == "DeoptimizationBlob";
  return leave_any_stub(cursor, blob, stub);
}

std::optional<FrameStepper::Step> Stepper::step(Cursor& cursor, Frames& frames) {
  const std::uint64_t pc = cursor.registers.pc();
  const bool is_deoptimising = std::exchange(is_deoptimising_, false) && !cursor.was_interrupted;
  const bool calls_java = std::exchange(has_java_callee_, false) && !cursor.was_interrupted;
  if (!cache_.contains(pc)) return std::nullopt;
  const auto fp = cursor.registers.get(reg::fp);
  Found caller;
  bool needs_fp = true;
  if (pc == layout_.call_stub_return) {
    // The way from C++ into Java.
    if (const auto to = fp ? cursor.stack.read(*fp + 8) : std::nullopt)
      caller = {*to, *fp + 16, cursor.stack.read(*fp)};
  } else if (const CodeCache::Codelet* codelet = cache_.codelet_at(pc)) {
    // The deoptimiser links its frames first, and until it has filled them they hold what was there before.
    is_deoptimising_ = is_deoptimising && codelet->is_deopt_entry;
    has_java_callee_ = true;
    caller = leave_interpreted(cursor, is_deoptimising_, frames);
  } else if (Blob* blob = cache_.find(pc);
             blob == nullptr || (cursor.time < blob->since && stubs_.find(pc) == nullptr)) {
    frames.push_back(unread_frame());
    if (blob != nullptr) caller = leave_doubtful(cursor, *blob);
    if (!caller) return FrameStepper::Step{WalkEnd::unknown_code};
  } else if (blob->method) {
    needs_fp = false;
    has_java_callee_ = true;
    caller = leave_compiled(cursor, *blob, calls_java, frames);
  } else if (const auto found = cross_stub(cursor, *blob, frames)) {
    caller = *found;
  } else {
    return FrameStepper::Step{};
  }
  if (!caller) {
    constexpr std::uint64_t usual_frame = 1024;
    const bool is_truncated = !cursor.stack.read(cursor.registers.sp() + usual_frame);
    return FrameStepper::Step{needs_fp && !fp ? WalkEnd::missing_register
                              : is_truncated  ? WalkEnd::outside_snapshot
                                              : WalkEnd::bad_return_address};
  }
  cursor.registers.keep_only(0);
  cursor.registers.set(reg::pc, caller->pc);
  cursor.registers.set(reg::sp, caller->sp);
  if (caller->fp) cursor.registers.set(reg::fp, *caller->fp);
  return FrameStepper::Step{};
}

}  // namespace sampler::unwind::hotspot
