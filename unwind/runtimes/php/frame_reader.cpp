#include "unwind/runtimes/php/frame_reader.h"

#include <charconv>

#include "attach/base/paths.h"

namespace sampler::unwind::php {
namespace {

using attach::Bytes;
using vm::NotedFrame;
using Part = vm::NameCopy::Part;

constexpr std::size_t most_delegating = 64;

bool is_php(Bytes function) { return function[0] == written_in_php || function[0] == evaluated; }

bool is_string(Bytes start) { return start[4] % 16 == 6; }

// A long string is told from others by its hash, which it has if it has been looked up.
std::uint64_t mark_of_string(Bytes start) {
  const std::uint64_t size = word_in(start, length_in_string);
  const Bytes letters = start.subspan(letters_in_string);
  return size > letters.size() ? mix_in(mix({size, word_in(start, 8)}), letters)
                               : mix_in(size, letters.first(size));
}

vm::Text text_at(const attach::Process& process, std::uint64_t string) {
  return {string + letters_in_string, word_at(process, string + length_in_string)};
}

}  // namespace

// Without the opcode cache each request compiles its functions anew, perhaps at other addresses.
void FrameReader::identify(const attach::Process& process, std::span<NotedFrame> frames) {
  functions_.clear();
  strings_.clear();
  for (const NotedFrame& frame : frames) functions_.want(frame.code);
  functions_.read(process);
  for (const NotedFrame& frame : frames) {
    strings_.want(functions_.word(frame.code, name_in_function));
    if (is_php(functions_.at(frame.code))) strings_.want(functions_.word(frame.code, layout_.file));
  }
  strings_.read(process);
  for (NotedFrame& frame : frames) {
    const Bytes function = functions_.at(frame.code);
    const Bytes name = strings_.at(word_in(function, name_in_function));
    const Bytes file = strings_.at(word_in(function, layout_.file));
    const std::uint64_t named = mix({mark_of_string(name), word_in(function, class_in_function)});
    frame.mark = 0;
    if (is_php(function) && is_string(file)) {
      frame.mark = 1 | mix({named, mark_of_string(file), word_in(function, layout_.file + 8)});
    } else if (function[0] == written_in_c && is_string(name)) {
      frame.mark = 1 | named;
      frame.c_function = word_in(function, layout_.handler);
    }
  }
}

// Until 8.4 all closures of a namespace have one name.
bool FrameReader::copy_name(const attach::Process& process, const NotedFrame& frame, vm::NameCopy& copy) {
  const auto function = value_at<std::array<std::uint8_t, function_size>>(process, frame.code);
  const std::uint64_t name = word_in(function, name_in_function);
  const std::uint64_t owner = word_in(function, class_in_function);
  const auto first_line = static_cast<std::uint32_t>(word_in(function, layout_.file + 8));
  if (is_php(function)) {
    copy.append(Part::file, process, text_at(process, word_in(function, layout_.file)));
    copy.set_first_line(first_line);
  }
  const std::string_view file = attach::file_name_of(copy.text_of(Part::file));
  if (name == 0) {
    copy.append(Part::name, "{main} ");
    copy.append(Part::name, file);
    return !file.empty();
  }
  if (owner != 0) copy.append(Part::owner, process, text_at(process, word_at(process, owner + name_in_class)));
  vm::NameCopy own;
  own.append(Part::name, process, text_at(process, name));
  if (own.text_of(Part::name).find("{closure") != std::string_view::npos) {
    std::array<char, 12> digits{':'};
    copy.append(Part::name, "{closure} ");
    copy.append(Part::name, file);
    copy.append(Part::name,
                {digits.data(), std::to_chars(&digits[1], digits.data() + digits.size(), first_line).ptr});
    return true;
  }
  copy.append(Part::name, copy.text_of(Part::owner));
  if (owner != 0) copy.append(Part::name, "::");
  copy.append(Part::name, own.text_of(Part::name));
  return !own.text_of(Part::name).empty();
}

std::optional<std::uint32_t> FrameReader::line_of(const attach::Process& /*process*/, const NotedFrame& frame) {
  return static_cast<std::uint32_t>(frame.place);
}

// Replaces the address of each frame's instruction. The main loop keeps that of the newest in a register, and saves
// it only before a call.
void FrameReader::find_lines(const attach::Process& process, std::span<NotedFrame> frames) {
  constexpr std::uint64_t instruction_size = 32;
  lines_.clear();
  for (NotedFrame& frame : frames) {
    const Bytes function = functions_.at(frame.code);
    const auto is_its_own = [&](std::uint64_t instruction) {
      return is_php(function) && (instruction - word_in(function, layout_.instructions)) / instruction_size <
                                     (word_in(function, layout_.instruction_count) & UINT32_MAX);
    };
    if (const std::uint64_t live = std::exchange(live_instruction_, 0); is_its_own(live)) frame.place = live;
    frame.place = is_its_own(frame.place) ? frame.place + line_in_instruction : 0;
    lines_.want(frame.place);
  }
  lines_.read(process);
  for (NotedFrame& frame : frames) frame.place = attach::ByteReader(lines_.at(frame.place)).read<std::uint32_t>();
}

// A fiber's frames end with a function of C that has no name. Beyond it are those of whatever has resumed it.
bool FrameReader::flush(const attach::Process& process) {
  std::span<NotedFrame> frames = std::span(waiting_).first(std::exchange(count_, 0));
  identify(process, frames);
  const auto bottom = std::ranges::find_if(frames, [&](const NotedFrame& frame) {
    return functions_.at(frame.code)[0] == written_in_c && functions_.word(frame.code, name_in_function) == 0;
  });
  has_ended_ |= bottom != frames.end();
  frames = {frames.begin(), bottom};
  find_lines(process, frames);
  for (NotedFrame& frame : frames) frame.begins_call &= is_php(functions_.at(frame.code)) ? 1 : 0;
  return add(process, frames);
}

// Callers lie just below, so the rest of the page is read too. Generators have their frames elsewhere.
std::optional<FrameReader::CallFrame> FrameReader::frame_at(const attach::Process& process, std::uint64_t address) {
  const auto copy = [&] {
    return attach::slice(std::span(window_).first(window_size_), address - window_start_, sizeof(CallFrame));
  };
  if (!may_be_pointer(address)) return std::nullopt;
  if (copy().empty()) {
    window_start_ = reads_ahead_ ? address / 4096 * 4096 : address;
    window_size_ =
        process.read_memory(window_start_, std::span(window_).first(address - window_start_ + sizeof(CallFrame)));
  }
  return copy().empty() ? std::nullopt : std::optional(attach::ByteReader(copy()).read<CallFrame>());
}

// Those that are in a `yield from` are not linked. Each has the one to which it delegates. False if there are too
// many.
bool FrameReader::add_delegating(const attach::Process& process, std::uint64_t generator) {
  const std::size_t first = count_;
  for (;;) {
    const std::uint64_t delegate = word_at(process, generator + delegate_in_generator);
    const auto frame = process.read_value<CallFrame>(word_at(process, generator + frame_in_generator));
    if (delegate == 0 || !frame) break;
    if (count_ - first == most_delegating) {
      count_ = first;
      return false;
    }
    waiting_[count_++] = {frame->function, 0, frame->instruction};
    generator = delegate;
  }
  std::reverse(waiting_.begin() + first, waiting_.begin() + count_);
  return true;
}

std::optional<vm::NotedThread> FrameReader::follow(const attach::CapturedThread& thread) {
  constexpr std::uint64_t is_top = 1U << 17;
  constexpr std::uint64_t placeholder_in_generator = 184;
  const attach::Process& process = thread.process;
  std::uint64_t address =
      thread.inner_id == main_thread_ ? word_at(process, layout_.globals + layout_.current_frame) : 0;
  if (address == 0) return std::nullopt;
  const bool is_in_registers = thread.registers.get(attach::reg::r14) == address;
  live_instruction_ = is_in_registers ? thread.registers.get(attach::reg::r15).value_or(0) : 0;
  reads_ahead_ = thread.copy == nullptr;
  window_size_ = count_ = 0;
  has_ended_ = false;
  bool has_room = true;
  for (std::size_t steps = 0; address != 0 && has_room && !has_ended_ && steps < 2 * most_frames; ++steps) {
    const std::optional<CallFrame> frame = frame_at(process, address);
    if (!frame) break;
    if (frame->function != 0) {
      waiting_[count_++] = {frame->function, 0, frame->instruction, 0, 0, (frame->flags & is_top) != 0 ? 1U : 0U};
    } else if (frame->self + placeholder_in_generator == address) {
      has_room = flush(process);
      if (has_ended_ || !add_delegating(process, frame->self)) break;
    }
    if (count_ == waiting_.size()) has_room = flush(process);
    address = frame->previous;
  }
  const bool is_whole = flush(process) && has_room && (address == 0 || has_ended_);
  return vm::NotedThread{is_whole ? 0U : std::uint64_t{vm::NotedThread::is_truncated}};
}

}  // namespace sampler::unwind::php
