#include "unwind/runtimes/vm/chain_reader.h"

#include <cstring>

#include "attach/target/copied_process.h"

namespace sampler::unwind::vm {
namespace {

constexpr std::size_t thread_words = sizeof(NotedThread) / 8;
constexpr std::size_t frame_words = sizeof(NotedFrame) / 8;

}  // namespace

void unpack(std::span<const std::uint64_t> notes, NotedThread& thread, std::vector<NotedFrame>& frames) {
  thread = {};
  frames.clear();
  if (notes.empty()) return;
  std::memcpy(static_cast<void*>(&thread), notes.data(), std::min(sizeof thread, notes.size_bytes()));
  if (notes.size() <= thread_words) return;
  frames.resize((notes.size() - thread_words) / frame_words);
  std::memcpy(static_cast<void*>(frames.data()), &notes[thread_words], frames.size() * sizeof(NotedFrame));
}

bool ChainReader::is_still_there(const attach::Process& process, NotedFrame frame) {
  const std::uint64_t mark = frame.mark;
  identify(process, {&frame, 1});
  return mark != 0 && frame.mark == mark;
}

// The kernel's copy lacks a method's class, so it serves only for a function that has been freed since.
void ChainReader::hand_over_name(const attach::Process& process, const NotedFrame& frame) {
  const auto read_from = [&](const attach::Process& source, const NotedFrame& noted) {
    name_.clear();
    return copy_name(source, noted, name_);
  };
  if (kernel_copy_ == nullptr) {
    copies.add(frame.mark, read_from(process, frame) ? name_.words(frame.mark) : std::span<const std::uint64_t>());
    return;
  }
  const attach::Process& live = kernel_copy_->live();
  if ((read_from(live, frame) && is_still_there(live, frame)) ||
      (read_from(process, {.code = frame.code}) && !kernel_copy_->has_read_late()))
    copies.add(frame.mark, name_.words(frame.mark));
}

bool ChainReader::add(const attach::Process& process, std::span<const NotedFrame> frames) {
  for (const NotedFrame& frame : frames) {
    if (room_.size() < frame_words) return false;
    std::memcpy(room_.data(), &frame, sizeof frame);
    room_ = room_.subspan(frame_words);
    if (frame.mark == 0 || copies_left_ == 0 || copies.has_had(frame.mark)) continue;
    --copies_left_;
    hand_over_name(process, frame);
  }
  return true;
}

std::size_t ChainReader::read(const attach::CapturedThread& thread, std::span<std::uint64_t> notes) {
  constexpr int most_copies = 32;  // to keep the stop short; the rest are read after it
  notes = notes.first(std::min(notes.size(), thread_words + most_frames * frame_words));
  room_ = notes.subspan(thread_words);
  copies_left_ = most_copies;
  kernel_copy_ = thread.copy;
  const std::optional<NotedThread> noted = follow(thread);
  if (!noted) return 0;
  std::memcpy(notes.data(), &*noted, sizeof *noted);
  return notes.size() - room_.size();
}

}  // namespace sampler::unwind::vm
