#include "unwind/runtimes/vm/mixed_stack.h"

namespace sampler::unwind::vm {

void MixedStack::begin(const Cursor& cursor, std::span<const std::uint64_t> notes) {
  unpack(notes, thread_, noted_);
  leaf_sp_ = cursor.registers.sp();
  compiled_.clear();
}

void MixedStack::note_compiled_code(const Frames& frames) {
  compiled_.push_back(frames.size());
  if (frames.empty() && !noted_.empty()) noted_.front().place = 0;
}

bool MixedStack::passes_main_loop(const Frames& frames) const {
  return std::ranges::any_of(frames, [&](const Frame& frame) { return is_main_loop(frame); });
}

// What a stripped VM does not name would tell nothing.
NativeRole MixedStack::role_of(const Frame& frame) {
  if (frame.code != machine_.module.id()) return {};
  const auto [entry, is_new] = roles_.try_emplace(frame.offset);
  if (is_new) {
    const auto function = machine_.module.symbol(frame.offset);
    entry->second = function && !is_main_loop(frame) ? machine_.role_of(function->name) : NativeRole{true};
  }
  return entry->second;
}

Activity MixedStack::activity_in(const Frames& frames) {
  Activity activity = Activity::none;
  for (std::size_t index = 0; index < frames.size() && frames[index].code != symbols::jit_code; ++index)
    activity = std::max(activity, role_of(frames[index]).activity);
  return activity;
}

// The outermost of those native frames that is in the C function.
std::optional<std::size_t> MixedStack::find_c_function(const Cursor& cursor, const Frames& frames,
                                                       const NotedFrame& noted, std::size_t first,
                                                       std::size_t end) const {
  const symbols::MappedCode* code = cursor.space.find(noted.c_function);
  const auto function = code != nullptr ? code->module->unwind_range(noted.c_function - code->bias) : std::nullopt;
  for (std::size_t index = end; function && index-- > first;) {
    if (frames[index].code == code->module->id() && function->contains(frames[index].offset)) return index;
  }
  return std::nullopt;
}

// The native frames from `first` to `end` are the callees of the call's main loop. A C function that another has
// called lies among those. If it has left by a tail call it is left out, as it is from any stack.
void MixedStack::place_call(const Cursor& cursor, const Frames& frames, Noted call, std::size_t first,
                            std::size_t end) {
  std::size_t callees = end;
  bool is_in_c = false;
  for (std::size_t index = call.size(); index-- > 0;) {
    const NotedFrame& noted = call[index];
    if (noted.c_function != 0) {
      const auto native = find_c_function(cursor, frames, noted, first, end);
      const bool is_called_by_c = std::exchange(is_in_c, true);
      if (!native && is_called_by_c) continue;
      if (native && is_called_by_c) callees = *native + 1;
      end = native.value_or(end);
    }
    placed_.push_back({callees, names_.frame_of(noted)});
  }
}

// The newest frame is there a moment before its call of the main loop, and is gone a moment before it.
bool MixedStack::place_from_root(const Cursor& cursor, const Frames& frames) {
  const bool is_on_this_stack =
      thread_.on_stack == 0 || (thread_.on_stack >= leaf_sp_ && thread_.on_stack < cursor.registers.sp());
  if (!is_on_this_stack || (thread_.flags & NotedThread::is_truncated) != 0) return false;
  std::span<const Noted> calls = std::span(calls_).first(calls_.size() - 1);
  if (calls.size() == loops_.size() + 1 && calls.front().size() == 1) calls = calls.subspan(1);
  if (loops_.size() - calls.size() > 1) return false;
  const auto first_callee_of = [&](std::size_t loop) { return loop > 0 ? loops_[loop - 1] + 1 : 0; };
  // With no main loop around it, even the first C function must be found.
  for (std::size_t index = calls_.back().size(), end = frames.size(); index-- > 0;) {
    const auto native = find_c_function(cursor, frames, calls_.back()[index], first_callee_of(loops_.size()), end);
    if (native) placed_.push_back({(end = *native) + 1, names_.frame_of(calls_.back()[index])});
  }
  for (std::size_t call = calls.size(), loop = loops_.size(); call-- > 0 && loop-- > 0;)
    place_call(cursor, frames, calls[call], first_callee_of(loop), loops_[loop]);
  return true;
}

// The noted frames are true callers, but only those of the newest call can be placed.
void MixedStack::place_from_leaf(const Cursor& cursor, Frames& frames) {
  const bool has_loop = !loops_.empty();
  if (has_loop) frames.resize(loops_.front() + 1);
  const std::size_t newest = has_loop ? calls_.front().size() : 0;
  for (std::size_t index = noted_.size(); index-- > newest;)
    placed_.push_back({frames.size(), names_.frame_of(noted_[index])});
  if (!placed_.empty())
    placed_.push_back({frames.size(), context_.marker("[native frames not known]", symbols::CodeKind::managed)});
  if (has_loop) place_call(cursor, frames, calls_.front(), 0, loops_.front());
}

// Between noted frames, those of C functions already tell what the VM's own would. The work of plumbing at the leaf
// is the noted function's own, but for the collector's.
void MixedStack::merge(Frames& frames) {
  if (placed_.empty()) return;
  const Frames native = std::exchange(frames, {});
  const std::size_t innermost = placed_.back().callees;
  const std::size_t outermost = placed_.front().callees;
  const bool is_collecting = (thread_.flags & NotedThread::is_collecting) != 0;
  for (std::size_t index = 0; index <= native.size(); ++index) {
    for (; !placed_.empty() && placed_.back().callees == index; placed_.pop_back())
      frames.push_back(placed_.back().frame);
    if (index == native.size()) break;
    Frame frame = native[index];
    const bool is_between = frame.code == machine_.module.id() && index >= innermost && index < outermost;
    const bool is_hidden = is_between || role_of(frame).is_plumbing || std::ranges::binary_search(compiled_, index);
    if (is_collecting && index == 0) frame.activity = Activity::gc;
    if (!is_hidden || frame.activity || context_.options.interpreter_frames) frames.push_back(frame);
  }
}

void MixedStack::finish(const Cursor& cursor, Frames& frames, WalkEnd& end) {
  loops_.clear();
  for (std::size_t index = 0; index < frames.size(); ++index) {
    if (is_main_loop(frames[index])) loops_.push_back(index);
  }
  calls_.clear();
  Noted rest = noted_;
  for (auto last = rest.begin(); (last = std::ranges::find(rest, 1U, &NotedFrame::begins_call)) != rest.end();
       rest = {last + 1, rest.end()})
    calls_.emplace_back(rest.begin(), last + 1);
  calls_.push_back(rest);
  placed_.clear();
  if (end != WalkEnd::root) {
    place_from_leaf(cursor, frames);
  } else if (!place_from_root(cursor, frames) && loops_.size() + calls_.size() > 1) {
    if (!loops_.empty()) frames.resize(loops_.front() + 1);
    end = WalkEnd::runtime_unread;
  }
  merge(frames);
}

}  // namespace sampler::unwind::vm
