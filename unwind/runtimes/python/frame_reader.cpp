#include "unwind/runtimes/python/frame_reader.h"

#include "attach/target/copied_process.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {

using attach::Bytes;

// Only the newest state can hold a GIL, though in 3.11 the lock may have been taken in the name of an older one.
std::uint64_t FrameReader::flags_of(const attach::Process& process,
                                    std::span<const StateFinder::State> found) const {
  const StateFinder::State& newest = StateFinder::newest_of(found);
  const std::uint64_t address = gil_address(process, layout_, newest.interpreter);
  if (layout_.is_free_threaded && value_at<std::int32_t>(process, address - gil_switch_size) == 0)
    return has_no_gil;
  if (!newest.is_on_stack) return 0;
  const auto gil = value_at<Gil>(process, address);
  const auto holder = std::ranges::find(found, gil.last_holder, &StateFinder::State::address);
  if (gil.is_locked != 1 || holder == found.end() || !holder->is_on_stack) return 0;
  const std::uint64_t collector = layout_.runtime.is_collecting != 0
                                      ? layout_.runtime_address + layout_.runtime.is_collecting
                                      : newest.interpreter + layout_.interpreter.is_collecting;
  return holds_gil | (value_at<std::int32_t>(process, collector) == 1 ? is_collecting : 0);
}

bool FrameReader::add(std::uint64_t code_address, std::uint64_t place_address) {
  const std::size_t most_entries = most_frames * (layout_.has_frame_objects() ? 2 : 1);
  if (used_ + entry_size > std::min(notes_.size(), most_entries * entry_size)) return false;
  notes_[used_ + code] = code_address;
  notes_[used_ + place] = place_address;
  notes_[used_ + mark] = 0;
  used_ += entry_size;
  return true;
}

bool FrameReader::add_frame(Bytes frame) {
  return code_in(frame, layout_) != 0 && add(code_in(frame, layout_), place_in(frame, layout_));
}

// While an exception is thrown into a chain of generators, they are linked although no call runs them.
bool FrameReader::follow_objects(const StateFinder::State& state) {
  std::uint64_t address = state.frames;
  for (std::size_t count = 0; address != 0 && count < most_frames; ++count) {
    const Bytes frame = memory_.at(address);
    if (frame.empty()) return false;
    const bool has_call = word_in(frame, layout_.frame.owner) == 0 || is_running(frame, layout_);
    if (has_call && !(add_frame(frame) && add(0, address))) return false;
    address = word_in(frame, layout_.frame.previous);
  }
  return address == 0;
}

// In 3.11 each record has the newest frame of its call. That of the newest call is set a moment after the record.
bool FrameReader::follow_records(const StateFinder::State& state) {
  const std::size_t start = used_;
  int descents_left = 2;  // to the stack of a thread that has lent the state
  for (std::uint64_t record = state.frames, outer = 0;; record = outer) {
    outer = word_in(memory_.at(record), record_previous_in_11);
    const bool is_oldest = is_part_of_state(outer, state.address);
    if (!is_oldest && (!may_be_pointer(outer) || (outer <= record && descents_left-- == 0))) return false;
    const std::uint64_t end = is_oldest ? 0 : word_in(memory_.at(outer), record_frame_in_11);
    std::uint64_t address = word_in(memory_.at(record), record_frame_in_11);
    for (Bytes frame; address != end && !(frame = memory_.at(address)).empty();
         address = word_in(frame, layout_.frame.previous)) {
      if (!add_frame(frame)) return false;
    }
    if (address != end && record != state.frames) return false;
    if (address != end) used_ = start;
    if (!add(0, record)) return false;
    if (is_oldest) return true;
  }
}

bool FrameReader::follow_frames(const StateFinder::State& state) {
  for (std::uint64_t address = layout_.minor == 12 ? word_in(memory_.at(state.frames), 0) : state.frames;
       address != 0;) {
    const Bytes frame = memory_.at(address);
    if (frame.empty()) return false;
    if (is_base_frame(frame, layout_)) break;
    if (!(ends_call(frame, layout_) ? add(0, address) : add_frame(frame))) return false;
    address = word_in(frame, layout_.frame.previous);
  }
  return true;
}

// In rounds, each of which reads every code object of its frames once.
void FrameReader::add_marks(const attach::Process& process) {
  std::array<std::uint64_t, CodeMarker::most_at_once> codes;
  std::array<std::uint64_t, CodeMarker::most_at_once> marks;
  for (std::size_t first = 1, end = 1; first < used_; first = end) {
    std::size_t count = 0;
    for (; end < used_ && count < codes.size(); end += entry_size) {
      if (notes_[end + code] == 0) continue;
      const auto index = static_cast<std::size_t>(
          std::find(codes.begin(), codes.begin() + count, notes_[end + code]) - codes.begin());
      if (index == count) codes[count++] = notes_[end + code];
      notes_[end + mark] = index;
    }
    marker_.mark(process, layout_, std::span(codes).first(count), marks);
    for (std::size_t at = first; at < end; at += entry_size) {
      if (notes_[at + code] != 0) notes_[at + mark] = marks[notes_[at + mark]];
    }
  }
}

// The kernel's copy has no lines, so it serves only for code that has been freed since.
std::size_t FrameReader::copy(const attach::CapturedThread& thread, std::uint64_t address, std::uint64_t own_mark) {
  const std::span<std::uint64_t> room = notes_.subspan(used_);
  if (thread.copy == nullptr) return copy_code(thread.process, layout_, address, own_mark, room);
  const std::size_t size = copy_running_code(thread.copy->live(), layout_, marker_, address, own_mark, room);
  return size > 0 ? size : copy_code(thread.process, layout_, address, own_mark, room, Lines::left_out);
}

// Only so many at a time, to keep the stop short.
void FrameReader::add_copies(const attach::CapturedThread& thread) {
  int left = 32;
  for (std::size_t at = 1; at < used_ && left > 0; at += entry_size) {
    const std::uint64_t own = notes_[at + mark];
    if (notes_[at + code] == 0 || own == 0 || copies.has_had(own)) continue;
    copies.add(own, notes_.subspan(used_, copy(thread, notes_[at + code], own)));
    --left;
  }
}

std::size_t FrameReader::read(const attach::CapturedThread& thread, std::span<std::uint64_t> notes) {
  thread.copy != nullptr ? memory_.start_exactly(thread.process, thread.sp, thread.stack)
                         : memory_.start(thread.process, thread.sp, thread.stack);
  const std::span<const StateFinder::State> found = states.find(thread, memory_);
  if (found.empty()) return 0;
  notes_ = notes;
  used_ = 1;
  for (const StateFinder::State& state : found) {
    const std::size_t start = used_;
    if (!add(0, 0)) break;
    const bool is_whole = layout_.has_frame_objects() ? follow_objects(state)
                          : layout_.minor == 11       ? follow_records(state)
                                                      : follow_frames(state);
    notes_[start + mark] =
        (is_whole ? 0 : is_truncated) | (state.has_id && state.is_on_stack ? 0 : may_be_anothers);
  }
  add_marks(thread.process);
  notes[0] = flags_of(thread.process, found);
  add_copies(thread);
  return used_;
}

}  // namespace sampler::unwind::python
