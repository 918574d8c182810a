#pragma once

#include <memory>
#include <vector>

#include "attach/target/feedback.h"

namespace sampler::attach {

// Calls a process's capture readers, with a buffer of its own so that nothing is allocated while a thread is held.
class NoteTaker {
 public:
  void take(const Feedback::ForProcess::Readers& readers, const CapturedThread& thread) {
    for (std::size_t index = 0; index < readers.size(); ++index) {
      const std::span room(buffer_.get() + index * CaptureReader::most_words, CaptureReader::most_words);
      CaptureReader* reader = readers[index].get();
      taken_[index] = {};
      if (reader != nullptr)
        taken_[index] = {reader, room.first(reader->read(thread, room)), reader->needs_stops()};
    }
  }

  // What the last `take` has found.
  std::vector<CaptureNotes> notes() const {
    std::vector<CaptureNotes> all;
    for (const auto& [reader, words, needs_stops] : taken_) {
      if (!words.empty()) all.push_back({reader, {words.begin(), words.end()}, needs_stops});
    }
    return all;
  }

 private:
  struct Taken {
    const CaptureReader* reader = nullptr;
    std::span<std::uint64_t> words;
    bool needs_stops = false;
  };

  static constexpr std::size_t count = std::tuple_size_v<Feedback::ForProcess::Readers>;

  // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would touch every page
  std::unique_ptr<std::uint64_t[]> buffer_{new std::uint64_t[count * CaptureReader::most_words]};
  std::array<Taken, count> taken_;
};

}  // namespace sampler::attach
