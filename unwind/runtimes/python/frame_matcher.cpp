#include "unwind/runtimes/python/frame_matcher.h"

#include "unwind/runtimes/python/frame_reader.h"

namespace sampler::unwind::python {

std::size_t FrameMatcher::State::size() const { return entries.size() / FrameReader::entry_size / 2; }

FrameMatcher::Entries FrameMatcher::State::frame(std::size_t index) const {
  return entries.subspan(2 * index * FrameReader::entry_size, FrameReader::entry_size);
}

std::uint64_t FrameMatcher::State::address(std::size_t index) const {
  return entries[(2 * index + 1) * FrameReader::entry_size + FrameReader::place];
}

void FrameMatcher::start(Entries entries, bool has_all_registers) {
  has_all_registers_ = has_all_registers;
  states_.clear();
  words_.clear();
  call_ends_.clear();
  FrameReader::for_each_state(entries, [&](Entries own, std::uint64_t flags) {
    states_.push_back({own, (flags & FrameReader::may_be_anothers) == 0});
    states_.back().left = states_.back().size();
  });
}

void FrameMatcher::add_call(const attach::Registers& registers, StackReader& stack, symbols::AddressRange frame) {
  constexpr std::uint64_t largest_frame = 4096;
  for (unsigned number = 0; number < attach::reg::count; ++number)
    words_.push_back(registers.get(number).value_or(0));
  for (std::uint64_t slot = frame.start; slot < frame.end && slot - frame.start < largest_frame; slot += 8)
    words_.push_back(stack.read(slot).value_or(0));
  call_ends_.push_back(words_.size());
}

bool FrameMatcher::has_enough_calls() const {
  return states_.empty() ||
         std::ranges::any_of(states_, [&](const State& state) { return state.size() <= call_count(); });
}

bool FrameMatcher::holds(std::size_t call, std::uint64_t address) const {
  const auto own = std::span(words_).first(call_ends_[call]).subspan(call > 0 ? call_ends_[call - 1] : 0);
  return std::ranges::find(own, address) != own.end();
}

// Whether the newest `count` frames can be those of `call` and of the calls that follow it.
bool FrameMatcher::fits(const State& state, std::size_t count, std::size_t call) const {
  for (; count > 0; --count, --call) {
    const bool is_excused = call == 0 && !has_all_registers_ && call_count() > 1;
    if (!is_excused && !holds(call, state.address(count - 1))) return false;
  }
  return true;
}

// A state's frames are taken from its oldest on. If the walk has not come that far, or the older ones are on the
// stack of a thread that has lent the state, there are as many left to take as there are calls, or one fewer.
FrameMatcher::State* FrameMatcher::find_state(std::size_t call, bool has_reached_root) {
  for (State& state : states_) {
    if (state.left > 0 && (state.is_started || has_reached_root) && holds(call, state.address(state.left - 1)))
      return &state;
  }
  for (State& state : states_) {
    for (const std::size_t count : {call + 1, call}) {
      if (state.is_started || count == 0 || count > state.size() || !fits(state, count, call)) continue;
      state.left = count;
      return &state;
    }
  }
  // A call that sleeps has its frame, though perhaps in a register that is not known.
  if (call > 0 || has_all_registers_) return nullptr;
  for (State& state : states_) {
    const bool is_its_own = state.is_started || (state.is_sure && call_count() == 1);
    if (state.left == 0 || !is_its_own) continue;
    if (!state.is_started) state.left = 1;
    return &state;
  }
  return nullptr;
}

bool FrameMatcher::match(bool has_reached_root) {
  matched_.assign(call_count(), {});
  for (std::size_t call = call_count(); call-- > 0;) {
    State* state = find_state(call, has_reached_root);
    if (state == nullptr) return call == 0;
    if (!std::exchange(state->is_started, true)) state->reached = state->left;
    matched_[call] = state->frame(--state->left);
  }
  return true;
}

// It is not known how the frames of several states take turns.
std::vector<std::uint64_t> FrameMatcher::callers() const {
  std::vector<std::uint64_t> entries;
  if (states_.size() != 1 || !states_[0].is_sure) return entries;
  for (std::size_t index = states_[0].reached; index < states_[0].size(); ++index)
    std::ranges::copy(states_[0].frame(index), std::back_inserter(entries));
  return entries;
}

}  // namespace sampler::unwind::python
