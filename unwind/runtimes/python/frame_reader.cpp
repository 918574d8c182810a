#include "unwind/runtimes/python/frame_reader.h"

#include "symbols/byte_reader.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {
namespace {

using attach::Bytes;
using attach::HeldView;

constexpr std::size_t most_threads = 4096;

// `_PyCFrame`, which each call of the interpreter has on the C stack until 3.13.
constexpr std::uint64_t record_frame_in_11 = 8;
constexpr std::uint64_t record_previous_in_11 = 16;

// 0 unless it is on the thread's stack.
std::uint64_t stack_word(const HeldView& thread, std::uint64_t address) {
  return word_in(thread.stack, address - thread.sp);
}

bool is_on_stack(const HeldView& thread, std::uint64_t address) {
  return address - thread.sp < thread.stack.size();
}

}  // namespace

bool FrameReader::read_state(const HeldView& thread, std::uint64_t address) {
  return may_be_pointer(address) && thread.process.read_memory(address, state_) == state_.size();
}

// A thread has a state in each interpreter that it has entered.
bool FrameReader::runs_code(const HeldView& thread) {
  const std::uint64_t frames = word_in(state_, layout_.thread.frames);
  return word_in(state_, layout_.thread.id) == static_cast<std::uint64_t>(thread.inner_id) &&
         (layout_.minor >= 13 ? frames != 0 : is_on_stack(thread, frames));
}

std::uint64_t FrameReader::find_state(const HeldView& thread) {
  KnownThread& known = known_[static_cast<std::size_t>(thread.inner_id) % known_.size()];
  if (known.id == thread.inner_id && read_state(thread, known.state) && runs_code(thread)) return known.state;
  std::size_t left = most_threads;
  for (std::uint64_t interpreter = word_at(thread.process, layout_.runtime_address + layout_.runtime.interpreters);
       interpreter != 0 && left-- > 0;
       interpreter = word_at(thread.process, interpreter + layout_.interpreter.next)) {
    for (std::uint64_t state = word_at(thread.process, interpreter + layout_.interpreter.threads);
         left > 0 && read_state(thread, state); state = word_in(state_, layout_.thread.next), --left) {
      if (word_in(state_, layout_.thread.interpreter) != interpreter) break;
      if (runs_code(thread)) return (known = {thread.inner_id, state}).state;
    }
  }
  return 0;
}

bool FrameReader::has_gil(const attach::Process& process, std::uint64_t state) const {
  struct Lock {
    std::uint64_t interval;
    std::uint64_t last_holder;
    std::int32_t is_locked;
  };
  const std::uint64_t address =
      layout_.minor == 11 ? layout_.runtime_address + layout_.runtime.gil
                          : word_at(process, word_in(state_, layout_.thread.interpreter) + layout_.interpreter.gil);
  const auto lock = process.read_value<Lock>(address);
  return lock && lock->is_locked == 1 && lock->last_holder == state;
}

// Callers lie just below, so the rest of the page is read too. Generators have their frames elsewhere.
Bytes FrameReader::frame_at(const HeldView& thread, std::uint64_t address) {
  if (is_on_stack(thread, address)) return symbols::slice(thread.stack, address - thread.sp, frame_size);
  const auto in = [&](const Window& window) {
    return symbols::slice(std::span(window.bytes).first(window.size), address - window.start, frame_size);
  };
  for (const Window& window : windows_) {
    if (!in(window).empty()) return in(window);
  }
  Window& window = windows_[next_window_++ % windows_.size()];
  window.start = address / 4096 * 4096;
  window.size =
      thread.process.read_memory(window.start, std::span(window.bytes).first(address - window.start + frame_size));
  return in(window);
}

bool FrameReader::add(std::uint64_t code_address, std::uint64_t place_address) {
  if (used_ + entry_size > std::min(notes_.size(), most_frames * entry_size)) return false;
  notes_[used_ + code] = code_address;
  notes_[used_ + place] = place_address;
  notes_[used_ + mark] = 0;
  used_ += entry_size;
  return true;
}

// In 3.11 each record has the newest frame of its call. That of the newest call is set a moment after the record.
bool FrameReader::follow_records(const HeldView& thread) {
  const std::uint64_t newest = word_in(state_, layout_.thread.frames);
  for (std::uint64_t record = newest, outer = 0; is_on_stack(thread, record); record = outer) {
    outer = stack_word(thread, record + record_previous_in_11);
    if (is_on_stack(thread, outer) && outer <= record) return false;
    const std::uint64_t end = stack_word(thread, outer + record_frame_in_11);
    std::uint64_t address = stack_word(thread, record + record_frame_in_11);
    for (Bytes frame; address != end && may_be_pointer(address) && !(frame = frame_at(thread, address)).empty();
         address = word_in(frame, layout_.frame.previous)) {
      if (!add(word_in(frame, layout_.frame.code), word_in(frame, layout_.frame.instruction))) return false;
    }
    if (address != end && record != newest) return false;
    if (address != end) used_ = 1;
    if (!add(0, record)) return false;
  }
  return true;
}

// Later, each call of the interpreter puts a frame of its own on the C stack, below those that it runs.
bool FrameReader::follow_frames(const HeldView& thread) {
  constexpr unsigned owned_by_c_stack = 3;
  const std::uint64_t newest = word_in(state_, layout_.thread.frames);
  for (std::uint64_t address = layout_.minor == 12 ? stack_word(thread, newest) : newest; address != 0;) {
    const Bytes frame = may_be_pointer(address) ? frame_at(thread, address) : Bytes();
    if (frame.empty()) return false;
    const bool is_end = frame[layout_.frame.owner] == owned_by_c_stack;
    if (!(is_end ? add(0, address)
                 : add(word_in(frame, layout_.frame.code), word_in(frame, layout_.frame.instruction))))
      return false;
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
    for (std::size_t at = first; at < end; at += entry_size)
      notes_[at + mark] = notes_[at + code] != 0 ? marks[notes_[at + mark]] : 0;
  }
}

// Only so many at a time, to keep the stop short. Each is copied twice, since a sample may be dropped.
void FrameReader::add_copies(const attach::Process& process) {
  int left = 32;
  for (std::size_t at = 1, end = used_; at < end && left > 0; at += entry_size) {
    const std::uint64_t own = notes_[at + mark];
    // A mark is odd. One less stands for a first copy.
    std::uint64_t& copied = copied_[own / 2 % copied_.size()];
    if (own == 0 || copied == own) continue;
    copied = copied == own - 1 ? own : own - 1;
    used_ += copy_code(process, layout_, notes_[at + code], own, notes_.subspan(used_));
    --left;
  }
}

std::size_t FrameReader::read(const HeldView& thread, std::span<std::uint64_t> notes) {
  const std::uint64_t state = find_state(thread);
  if (state == 0) return 0;
  notes_ = notes;
  used_ = 1;
  for (Window& window : windows_) window.size = 0;
  const bool is_whole = layout_.minor == 11 ? follow_records(thread) : follow_frames(thread);
  add_marks(thread.process);
  notes[0] = (has_gil(thread.process, state) ? holds_gil : 0) | (is_whole ? 0 : is_cut) | used_ << flag_bits;
  add_copies(thread.process);
  return used_;
}

}  // namespace sampler::unwind::python
