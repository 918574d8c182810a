#include "unwind/runtimes/python/mixed_stack.h"

#include "unwind/runtimes/python/frame_reader.h"
#include "unwind/runtimes/python/plumbing.h"

namespace sampler::unwind::python {

MixedStack::MixedStack(const RuntimeContext& context, const Layout& layout, symbols::Module& interpreter)
    : context_(context),
      interpreter_(interpreter),
      has_frame_objects_(layout.has_frame_objects()),
      main_loop_(interpreter, interpreter.exported("_PyEval_EvalFrameDefault").value_or(symbols::AddressRange())),
      names_(context, layout) {}

void MixedStack::begin(const Cursor& cursor, std::span<const std::uint64_t> notes) {
  if (has_frame_objects_) {
    objects_.start(FrameReader::entries_in(notes), cursor.registers.has(attach::reg::fp));
  } else {
    calls_.start(FrameReader::entries_in(notes));
  }
  callee_ = cursor.registers;
  leaf_sp_ = callee_.sp();
  placed_ = 0;
  unread_.clear();
  is_newest_unread_ = false;
}

// Beyond a greenlet's first frame lies the stack of whichever ran before it. That frame is the one that calls the
// oldest Python frame, and in 3.11 has a record of its own. Once known, it also ends a walk that has no notes.
std::optional<WalkEnd> MixedStack::end_at_fiber_root(const Frame& frame) {
  const bool is_known = fiber_roots_.contains(frame);
  if (!is_known &&
      (placed_ + objects_.call_count() == 0 || !context_.modules[frame.code].file_name().starts_with("_greenlet.")))
    return std::nullopt;
  Calls rest = calls_;
  const auto last = rest.take_next();
  const bool has_all =
      has_frame_objects_ ? objects_.has_enough_calls() : (!last || last->empty()) && rest.are_all_taken();
  if (!is_known && !has_all) return std::nullopt;
  fiber_roots_.insert(frame);
  // In the middle of a switch, the calls that are left are another greenlet's.
  calls_.start({});
  return has_all ? WalkEnd::root : WalkEnd::runtime_unread;
}

// The native frame that has just been left runs some Python frames, if it holds the record of their call.
std::optional<WalkEnd> MixedStack::place_calls(Cursor& cursor, Frames& frames) {
  const attach::Registers registers = std::exchange(callee_, cursor.registers);
  const symbols::AddressRange left = {registers.sp(), cursor.registers.sp()};
  if (frames.empty()) return std::nullopt;
  const Frame frame = frames.back();
  if (frame.code != interpreter_.id()) return end_at_fiber_root(frame);
  if (const auto call = calls_.take_from(left)) {
    frames.pop_back();
    names_.append(*call, frames);
    frames.push_back(frame);
    holders_.insert(frame);
    placed_ = frames.size();
  } else if (main_loop_.contains(frame.offset)) {
    is_newest_unread_ |= placed_ == 0;
    unread_.push_back(frames.size() - 1);
    if (has_frame_objects_) objects_.add_call(registers, cursor.stack, left);
  }
  return std::nullopt;
}

// What follows are true callers, but it is not known what lies between.
void MixedStack::add_gap(Frames& frames) const {
  frames.push_back(context_.marker("[native frames not known]", symbols::CodeKind::managed));
}

void MixedStack::add_remaining_calls(Frames& frames) {
  bool has_gap = false;
  while (const auto call = calls_.take_next()) {
    if (!call->empty() && !std::exchange(has_gap, true)) add_gap(frames);
    names_.append(*call, frames);
  }
}

// Until now, each call of the main loop has counted as unread.
void MixedStack::place_objects(Frames& frames, WalkEnd& end) {
  if (!objects_.match(end == WalkEnd::root)) {
    frames.resize(unread_.front() + 1);
    if (end == WalkEnd::root) end = WalkEnd::runtime_unread;
    return;
  }
  const Frames native = std::exchange(frames, {});
  for (std::size_t index = 0, call = 0; index < native.size(); ++index) {
    if (call < unread_.size() && unread_[call] == index) names_.append(objects_.frame_of(call++), frames);
    frames.push_back(native[index]);
  }
  unread_.resize(!unread_.empty() && objects_.frame_of(0).empty() ? 1 : 0);
  if (end == WalkEnd::root) return;
  const std::vector<std::uint64_t> callers = objects_.callers();
  if (!callers.empty()) add_gap(frames);
  names_.append(callers, frames);
}

// The newest call has no record while it begins or ends. Beyond any other that lacks its frames, native frames
// would seem to call one another.
void MixedStack::finish(Frames& frames, WalkEnd& end) {
  if (has_frame_objects_) return place_objects(frames, end);
  if (end == WalkEnd::root && placed_ > 0) calls_.keep_to({leaf_sp_, callee_.sp()});
  const bool is_stuck = end == WalkEnd::root && !calls_.are_all_taken();
  const std::size_t excused = is_newest_unread_ && !is_stuck ? 1 : 0;
  if (unread_.size() > excused || is_stuck) {
    const std::size_t kept = unread_.size() > excused ? unread_[excused] + 1 : std::max<std::size_t>(placed_, 1);
    frames.resize(std::min(kept, frames.size()));
    if (end == WalkEnd::root) end = WalkEnd::runtime_unread;
  } else if (end != WalkEnd::root) {
    add_remaining_calls(frames);
  }
}

// What a stripped interpreter does not name would tell nothing either.
MixedStack::Role MixedStack::role_of(const Frame& frame) {
  if (frame.code != interpreter_.id()) return Role::work;
  const auto [entry, is_new] = roles_.try_emplace(frame.offset);
  if (is_new) {
    const auto function = interpreter_.symbol(frame.offset);
    entry->second = !function || is_plumbing(function->name) ? Role::plumbing
                    : is_instruction(function->name)         ? Role::instruction
                    : is_collector(function->name)           ? Role::collector
                                                             : Role::work;
  }
  return entry->second;
}

// The leaf stays, or its work would become its caller's self time. That of the main loop is a Python frame's own,
// which is then the leaf.
void MixedStack::fold(Frames& frames) {
  if (placed_ == 0 && std::ranges::count(frames, symbols::jit_code, &Frame::code) == 0) return;
  std::size_t kept = frames.size() > 1 && role_of(frames[0]) == Role::instruction ? 0 : 1;
  for (std::size_t index = 1; index < frames.size(); ++index) {
    const Frame frame = frames[index];
    const Role role = role_of(frame);
    const bool tells_nothing = role == Role::plumbing || role == Role::instruction || holders_.contains(frame);
    if (!tells_nothing || std::ranges::binary_search(unread_, index)) frames[kept++] = frame;
  }
  frames.resize(kept);
}

std::optional<bool> MixedStack::is_in_collector(const Frames& frames) {
  if (!interpreter_.has_all_symbols()) return std::nullopt;
  return std::ranges::any_of(frames, [&](const Frame& frame) { return role_of(frame) == Role::collector; });
}

}  // namespace sampler::unwind::python
