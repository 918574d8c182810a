#include "unwind/runtimes/python/frame_memory.h"

#include "symbols/byte_reader.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {

std::uint64_t place_in(attach::Bytes frame, const Layout& layout) {
  const auto number_at = [&](std::uint64_t offset) {
    return attach::ByteReader(frame, offset).read<std::int32_t>();
  };
  if (layout.has_frame_objects())
    return code_in(frame, layout) +
           std::int64_t{number_at(layout.frame.instruction)} * (layout.minor == 10 ? 2 : 1);
  const std::uint64_t copy = layout.frame.code_copy != 0 ? number_at(layout.frame.code_copy) : 0;
  return word_in(frame, layout.frame.instruction) | copy << copy_shift;
}

attach::ThreadId thread_id_in(const attach::Process& process, const Layout& layout, attach::Bytes state) {
  if (layout.thread.id != 0) return static_cast<attach::ThreadId>(word_in(state, layout.thread.id));
  return value_at<attach::ThreadId>(process, word_in(state, layout.thread.pthread) + layout.id_in_pthread);
}

void FrameMemory::start(const attach::Process& process, std::uint64_t sp, attach::Bytes stack) {
  constexpr std::uint64_t nearby = 64U << 10;
  const bool is_same_thread = sp != 0 && sp - sp_ + nearby < 2 * nearby;
  const std::size_t count = is_same_thread ? std::min(asked_count_, most_expected) : 0;
  expected_ = {};
  std::copy_n(asked_.begin(), count, expected_.begin());
  if (count > 0)
    process.read_each(std::span(expected_).first(count), std::span(copies_).first(count * layout_.frame.size));
  asked_count_ = 0;
  process_ = &process;
  sp_ = sp;
  stack_ = stack;
  reads_ahead_ = true;
  for (Window& window : windows_) window.size = 0;
}

void FrameMemory::start_exactly(const attach::Process& process, std::uint64_t sp, attach::Bytes stack) {
  asked_count_ = 0;
  start(process, sp, stack);
  reads_ahead_ = false;
}

// The outermost frames are the likeliest to stay, and are asked for last.
attach::Bytes FrameMemory::expected_at(std::uint64_t address) {
  asked_[asked_count_++ % most_expected] = address;
  const auto index = static_cast<std::size_t>(std::ranges::find(expected_, address) - expected_.begin());
  if (index == most_expected) return {};
  const auto copy = symbols::slice(copies_, index * layout_.frame.size, layout_.frame.size);
  // Its count of references is 0 only if it could not be read.
  return word_in(copy, 0) != 0 ? copy : attach::Bytes();
}

// Callers lie just below, so the rest of the page is read too. Generators have their frames elsewhere.
attach::Bytes FrameMemory::at(std::uint64_t address) {
  if (!may_be_pointer(address)) return {};
  if (const auto copy = layout_.has_frame_objects() && reads_ahead_ ? expected_at(address) : attach::Bytes();
      !copy.empty())
    return copy;
  const std::uint64_t frame_size = layout_.frame.size;
  if (const auto copy = symbols::slice(stack_, address - sp_, frame_size); !copy.empty()) return copy;
  const auto in = [&](const Window& window) {
    return symbols::slice(std::span(window.bytes).first(window.size), address - window.start, frame_size);
  };
  for (const Window& window : windows_) {
    if (!in(window).empty()) return in(window);
  }
  Window& window = windows_[next_window_++ % windows_.size()];
  window.start = reads_ahead_ ? address / 4096 * 4096 : address;
  window.size =
      process_->read_memory(window.start, std::span(window.bytes).first(address - window.start + frame_size));
  return in(window);
}

std::optional<std::uint64_t> FrameMemory::newest_call(std::uint64_t address, attach::Bytes state) {
  constexpr int most_followed = 1024;  // more than Python's own limit on recursion, by default
  std::uint64_t newest = word_in(state, layout_.thread.frames);
  if (newest == 0) return 0;
  if (layout_.has_frame_objects()) return std::nullopt;
  if (layout_.minor < 13) return is_part_of_state(newest, address) ? 0 : newest;
  for (int followed = 0; followed < most_followed; ++followed) {
    const attach::Bytes frame = at(newest);
    if (frame.empty()) break;
    if (ends_call(frame, layout_)) return is_base_frame(frame, layout_) ? 0 : newest;
    newest = word_in(frame, layout_.frame.previous);
  }
  return std::nullopt;
}

}  // namespace sampler::unwind::python
