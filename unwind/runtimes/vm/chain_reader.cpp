#include "unwind/runtimes/vm/chain_reader.h"

#include <cstring>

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

bool ChainReader::add(const attach::Process& process, std::span<const NotedFrame> frames) {
  for (const NotedFrame& frame : frames) {
    if (room_.size() < frame_words) return false;
    std::memcpy(room_.data(), &frame, sizeof frame);
    room_ = room_.subspan(frame_words);
    if (frame.mark == 0 || copies_left_ == 0 || copies.has_had(frame.mark)) continue;
    --copies_left_;
    name_.clear();
    const bool is_named = copy_name(later_ != nullptr ? *later_ : process, frame, name_) &&
                          (later_ == nullptr || is_still_there(*later_, frame));
    copies.add(frame.mark, is_named ? name_.words(frame.mark) : std::span<const std::uint64_t>());
  }
  return true;
}

std::size_t ChainReader::read(const attach::CapturedThread& thread, std::span<std::uint64_t> notes) {
  constexpr int most_copies = 32;  // to keep the stop short; the rest are read after it
  notes = notes.first(std::min(notes.size(), thread_words + most_frames * frame_words));
  room_ = notes.subspan(thread_words);
  copies_left_ = most_copies;
  later_ = has_names_in_plan() ? nullptr : thread.later;
  const std::optional<NotedThread> noted = follow(thread);
  if (!noted) return 0;
  std::memcpy(notes.data(), &*noted, sizeof *noted);
  return notes.size() - room_.size();
}

}  // namespace sampler::unwind::vm
