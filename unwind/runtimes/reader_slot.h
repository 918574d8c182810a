#pragma once

#include "attach/target/process.h"

namespace sampler::unwind {

// Has the engine call a runtime's `CaptureReader` at each stop, until `clear` or the end of this object.
class ReaderSlot {
 public:
  explicit ReaderSlot(const attach::Process& process) : process_(process) {}
  ReaderSlot(const ReaderSlot&) = delete;
  ReaderSlot& operator=(const ReaderSlot&) = delete;
  ~ReaderSlot() { clear(); }

  explicit operator bool() const { return reader_ != nullptr; }

  // Sleeping threads are then read again, even if it is the same reader.
  void set(std::shared_ptr<attach::CaptureReader> reader) {
    clear();
    reader_ = std::move(reader);
    process_.feedback().add_reader(reader_);
  }

  // The notes that it has taken can still be found.
  void clear() const {
    if (reader_) process_.feedback().remove_reader(reader_.get());
  }

  // Empty if it has not seen that thread.
  std::span<const std::uint64_t> notes_in(std::span<const attach::CaptureNotes> all) const {
    const auto found = std::ranges::find(all, reader_.get(), &attach::CaptureNotes::reader);
    return found != all.end() ? found->words : std::span<const std::uint64_t>();
  }

 private:
  const attach::Process& process_;
  std::shared_ptr<attach::CaptureReader> reader_;
};

}  // namespace sampler::unwind
