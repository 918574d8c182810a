#pragma once

#include "unwind/runtimes/reader_slot.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind {

// A runtime whose frames must be noted at the moment of the sample, since it would move or overwrite them before
// a walk. A subclass gives a `CaptureReader` that takes the notes, and turns those into frames as the walk goes by.
class Interpreter : public Runtime {
 public:
  void stop() final;
  void add_to(RuntimeReport& report) final;

 protected:
  // What the summary and `doctor` say of it.
  struct Description {
    std::string name;           // "CPython 3.11.2"
    std::string shown;          // what its frames tell
    std::string if_unknown;     // what a version that cannot be read loses
    std::string known;          // which versions can be read
    std::string without_stops;  // what is lost where threads are not stopped; it follows "some" or "most"
  };

  explicit Interpreter(const RuntimeContext& context) : context_(context), slot_(*context.process) {}

  const RuntimeContext& context() const { return context_; }
  bool has_stopped() const { return has_stopped_; }

  // Once the version is known to be one that can be read. A second call has the sleeping threads read again.
  void read_with(std::shared_ptr<attach::CaptureReader> reader) { slot_.set(std::move(reader)); }
  // A known version is not laid out as expected, or has not started yet, or has just exited.
  void note_failed_check() { failed_checks_ = failed_checks_.value_or(0) + (context_.process->is_alive() ? 1 : 0); }
  // Empty unless the thread was stopped or asleep.
  std::span<const std::uint64_t> notes_in(std::span<const attach::CaptureNotes> all) const {
    return slot_.notes_in(all);
  }

  // For a walk through its frames: whether some of those were lost because the thread was not stopped.
  void count_walk(bool lacked_stop) { ++(lacked_stop ? walks_without_stop_ : other_walks_); }

 private:
  virtual Description describe() const = 0;
  // Only for a version that can be read.
  virtual void add_more_to(RuntimeReport& /*report*/) {}

  const RuntimeContext& context_;
  ReaderSlot slot_;
  bool has_stopped_ = false;
  std::optional<unsigned> failed_checks_;
  std::uint64_t walks_without_stop_ = 0;
  std::uint64_t other_walks_ = 0;
};

// Where a variable that it exports lies in the process; 0 if it has none of that name.
std::uint64_t address_of(const symbols::MappedCode& code, std::string_view name);

}  // namespace sampler::unwind
