#pragma once

#include <span>
#include <vector>

#include "attach/target/registers.h"
#include "symbols/address_range.h"
#include "unwind/stack_reader.h"

namespace sampler::unwind::python {

// Before 3.11 each Python frame is run by a call of the main loop of its own, which leaves no record. This pairs
// them in order, and believes a pair only if the call has the frame's address in a register or a slot.
class FrameMatcher {
 public:
  using Entries = std::span<const std::uint64_t>;

  // Takes those of a `FrameReader`. A thread that was read where it sleeps shows few of its registers.
  void start(Entries entries, bool has_all_registers);

  // From the leaf on, with the registers that the call had and the part of the stack that it took.
  void add_call(const attach::Registers& registers, StackReader& stack, symbols::AddressRange frame);
  std::size_t call_count() const { return call_ends_.size(); }
  // Whether the calls so far are enough to run a whole state, or there is none.
  bool has_enough_calls() const;

  // Once the walk has ended. False unless each call has a frame, but for the newest, which may be beginning or
  // ending.
  bool match(bool has_reached_root);
  // The entry of its frame; none if it has none.
  Entries frame_of(std::size_t call) const { return matched_[call]; }
  // After a walk that did not reach the root: those of the frames beyond it.
  std::vector<std::uint64_t> callers() const;

 private:
  // A frame, and the end of its call, which has the frame's address.
  struct State {
    Entries entries;
    bool is_sure = false;
    bool is_started = false;
    std::size_t left = 0;     // how many frames are newer than the last that was taken
    std::size_t reached = 0;  // how many there are up to the first that was taken

    std::size_t size() const;
    Entries frame(std::size_t index) const;
    std::uint64_t address(std::size_t index) const;
  };

  bool holds(std::size_t call, std::uint64_t address) const;
  bool fits(const State& state, std::size_t count, std::size_t call) const;
  State* find_state(std::size_t call, bool has_reached_root);

  std::vector<State> states_;
  bool has_all_registers_ = false;
  std::vector<std::uint64_t> words_;    // of all calls
  std::vector<std::size_t> call_ends_;  // in `words_`
  std::vector<Entries> matched_;
};

}  // namespace sampler::unwind::python
