#include "unwind/runtimes/python/calls.h"

#include "unwind/runtimes/python/frame_reader.h"

namespace sampler::unwind::python {

namespace {

constexpr int most_borrowed_calls = 64;

}  // namespace

std::uint64_t Calls::State::record() const {
  return call_size < left.size() ? left[call_size + FrameReader::place] : UINT64_MAX;
}

void Calls::State::measure_call() {
  call_size = 0;
  while (call_size < left.size() && left[call_size + FrameReader::code] != 0) call_size += FrameReader::entry_size;
}

Calls::Entries Calls::State::take() {
  const Entries call = left.first(call_size);
  left = left.subspan(std::min(call_size + FrameReader::entry_size, left.size()));
  measure_call();
  is_sure = true;
  return call;
}

void Calls::start(Entries entries) {
  states_.clear();
  FrameReader::for_each_state(entries, [&](Entries own, std::uint64_t flags) {
    states_.push_back(
        {own, 0, (flags & FrameReader::is_truncated) != 0, (flags & FrameReader::may_be_anothers) == 0});
    states_.back().measure_call();
  });
}

std::optional<Calls::Entries> Calls::take_from(symbols::AddressRange frame) {
  for (State& state : states_) {
    if (frame.contains(state.record())) return state.take();
  }
  for (State& state : states_) {
    if (state.is_sure) continue;
    State older = state;
    for (int skipped = 0; skipped < most_borrowed_calls && !older.left.empty(); ++skipped) {
      older.take();
      if (frame.contains(older.record())) return (state = older).take();
    }
  }
  return std::nullopt;
}

void Calls::keep_to(symbols::AddressRange stack) {
  std::erase_if(
      states_, [&](const State& state) { return state.record() != UINT64_MAX && !stack.contains(state.record()); });
}

std::optional<Calls::Entries> Calls::take_next() {
  State* newest = nullptr;
  for (State& state : states_) {
    if (state.is_sure && !state.left.empty() && (newest == nullptr || state.record() < newest->record()))
      newest = &state;
  }
  return newest != nullptr ? std::optional(newest->take()) : std::nullopt;
}

bool Calls::are_all_taken() const {
  return std::ranges::none_of(
      states_, [](const State& state) { return state.is_sure && (state.is_truncated || !state.left.empty()); });
}

}  // namespace sampler::unwind::python
