#include "unwind/runtimes/python/state_finder.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {

std::uint64_t gil_address(const attach::Process& process, const Layout& layout, std::uint64_t interpreter) {
  if (layout.runtime.gil != 0) return layout.runtime_address + layout.runtime.gil;
  return word_at(process, interpreter + layout.interpreter.gil) + (layout.is_free_threaded ? gil_switch_size : 0);
}

const StateFinder::State& StateFinder::newest_of(std::span<const State> found) {
  return *std::ranges::min_element(
      found, {}, [](const State& state) { return std::pair(!state.is_on_stack, state.newest_call); });
}

// This spares a thread that never runs Python the search.
bool StateFinder::has_interpreter_on_stack() const {
  for (std::size_t at = 0; at < thread_->stack.size(); at += sizeof(std::uint64_t)) {
    if (code_.contains(word_in(thread_->stack, at))) return true;
  }
  return code_.contains(thread_->registers.pc());
}

bool StateFinder::is_found_in(std::uint64_t interpreter) const {
  return std::ranges::any_of(std::span(found_).first(count_), [&](const State& state) {
    return state.interpreter == interpreter && state.is_on_stack;
  });
}

// The copy may be short. The C library keeps its record of a thread just above the stack, but for the main thread,
// whose stack lies above all others.
bool StateFinder::is_on_stack(std::uint64_t call, bool has_id) const {
  if (call < thread_->sp) return false;
  if (own_pthread_ > thread_->sp) return call < own_pthread_;
  // A forked child's main thread may have had any stack, and the kernel copies enough to reach the newest call.
  const bool is_above_others = thread_->inner_id == main_thread_ && thread_->copy == nullptr;
  return has_id || is_above_others || call - thread_->sp < thread_->stack.size();
}

std::optional<std::uint64_t> StateFinder::slot_with(std::uint64_t frame) const {
  for (std::size_t at = 0; at < thread_->stack.size(); at += sizeof frame) {
    if (word_in(thread_->stack, at) == frame) return thread_->sp + at;
  }
  return std::nullopt;
}

void StateFinder::consider(std::uint64_t address, attach::Bytes state) {
  const auto found = std::span(found_).first(count_);
  if (std::ranges::count(found, address, &State::address) > 0) return;
  const std::uint64_t interpreter = word_in(state, layout_.thread.interpreter);
  const bool has_id =
      (own_pthread_ != 0 && layout_.thread.id == 0 && word_in(state, layout_.thread.pthread) == own_pthread_) ||
      thread_id_in(thread_->process, layout_, state) == thread_->inner_id;
  if (has_id && own_pthread_ == 0) own_pthread_ = word_in(state, layout_.thread.pthread);
  if (!may_be_pointer(interpreter) || (!has_id && is_found_in(interpreter))) return;
  auto call = memory_->newest_call(address, state);
  if (!call && layout_.has_frame_objects()) call = slot_with(word_in(state, layout_.thread.frames));
  const bool lies_on_stack = call ? is_on_stack(*call, has_id) : has_id && !layout_.has_frame_objects();
  // In a signal handler, the thread's own calls can be on another stack.
  if (call == 0 || !(lies_on_stack || has_id)) return;
  const State added = {address,          interpreter, word_in(state, layout_.thread.frames),
                       call.value_or(0), has_id,      lies_on_stack};
  // A forked child gives the stacks of its parent's threads to new threads, and may still have their states.
  auto replaced = std::ranges::find_if(found, [&](const State& other) {
    return lies_on_stack && other.interpreter == interpreter && !other.has_id;
  });
  if (replaced == found.end() && lies_on_stack && count_ == found_.size())
    replaced = std::ranges::find(found, false, &State::is_on_stack);
  if (replaced != found.end()) {
    *replaced = added;
  } else if (count_ < found_.size()) {
    found_[count_++] = added;
  }
}

void StateFinder::consider_each(std::span<const std::uint64_t> addresses) {
  thread_->process.read_each(addresses, std::span(copies_).first(addresses.size() * thread_size));
  for (std::size_t at = 0; at < addresses.size(); ++at)
    consider(addresses[at], std::span(copies_).subspan(at * thread_size, thread_size));
}

// Those that the index may not have yet: the holder of the GIL, and the first on the list.
void StateFinder::consider_newest(std::uint64_t interpreter, int& reads_left) {
  const int most_newest = thread_->copy != nullptr ? most_newest_in_copy : 4;
  const attach::Process& process = thread_->process;
  std::uint64_t address = word_at(process, interpreter + layout_.interpreter.threads);
  for (int tried = 0; tried < most_newest && may_be_pointer(address) && !is_found_in(interpreter); ++tried) {
    consider_each({&address, 1});
    address = word_in(copies_, layout_.thread.next);
    --reads_left;
  }
  if (address == 0 || is_found_in(interpreter)) return;
  address = value_at<Gil>(process, gil_address(process, layout_, interpreter)).last_holder;
  consider_each({&address, 1});
  reads_left -= 3;
}

void StateFinder::search(std::uint64_t newest_interpreter, std::uint64_t main_interpreter) {
  const auto is_done = [&] {
    return newest_interpreter == main_interpreter &&
           std::ranges::any_of(std::span(found_).first(count_),
                               [](auto& state) { return state.has_id && state.is_on_stack; });
  };
  std::array<std::uint64_t, most_at_once> room{};
  if (!is_done()) consider_each(index.find_by_id(static_cast<std::uint64_t>(thread_->inner_id), room));
  if (is_done() || (count_ == 0 && !has_interpreter_on_stack())) return;
  // The thread that has forked is the child's main thread, and its stack has been no other's.
  if (newest_interpreter == main_interpreter && thread_->inner_id == main_thread_ && is_found_in(main_interpreter))
    return;
  may_have_missed = true;
  int reads_left = 24;
  for (std::uint64_t interpreter = newest_interpreter; interpreter != 0 && reads_left > 0; reads_left -= 2) {
    if (!is_found_in(interpreter)) consider_newest(interpreter, reads_left);
    if (interpreter == main_interpreter) break;
    interpreter = word_at(thread_->process, interpreter + layout_.interpreter.next);
  }
  if (!is_done()) consider_each(index.find_by_stack(thread_->sp, std::span(room).first(most_states)));
}

std::span<const StateFinder::State> StateFinder::find(const attach::CapturedThread& thread, FrameMemory& memory) {
  thread_ = &thread;
  memory_ = &memory;
  own_pthread_ = thread.thread_pointer;
  count_ = 0;
  KnownThread& known = known_[static_cast<std::size_t>(thread.inner_id) % known_.size()];
  if (known.id == thread.inner_id)
    consider_each(std::span(known.states.begin(), std::ranges::find(known.states, 0)));
  const auto interpreters = value_at<std::array<std::uint64_t, 2>>(
      thread.process, layout_.runtime_address + layout_.runtime.interpreters);
  search(interpreters[0], interpreters[1]);
  const auto found = std::span(found_).first(count_);
  if (!found.empty()) known = {thread.inner_id};
  std::ranges::transform(found, known.states.begin(), &State::address);
  return found;
}

}  // namespace sampler::unwind::python
