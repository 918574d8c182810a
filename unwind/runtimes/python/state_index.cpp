#include "unwind/runtimes/python/state_index.h"

#include "unwind/runtimes/python/frame_memory.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {

bool StateIndex::refresh(const attach::Process& process) {
  int left = 32'768;  // the lists may change meanwhile, or loop
  std::vector<Entry> by_id;
  std::vector<Entry> by_stack;
  FrameMemory memory(layout_);
  memory.start(process);
  std::array<std::uint8_t, thread_size> state{};
  for (std::uint64_t interpreter = word_at(process, layout_.runtime_address + layout_.runtime.interpreters);
       interpreter != 0 && left-- > 0; interpreter = word_at(process, interpreter + layout_.interpreter.next)) {
    for (std::uint64_t address = word_at(process, interpreter + layout_.interpreter.threads);
         address != 0 && left-- > 0; address = word_in(state, layout_.thread.next)) {
      if (process.read_memory(address, state) < state.size()) break;
      if (word_in(state, layout_.thread.interpreter) != interpreter) break;
      const auto call = memory.newest_call(address, state);
      by_id.push_back({static_cast<std::uint64_t>(thread_id_in(process, layout_, state)), address, call != 0});
      if (call.value_or(0) != 0) by_stack.push_back({*call, address});
    }
  }
  std::ranges::sort(by_id);
  std::ranges::sort(by_stack);
  const bool has_changed = by_id != by_id_;
  const std::lock_guard lock(mutex_);
  by_id_.swap(by_id);
  by_stack_.swap(by_stack);
  return has_changed;
}

std::span<std::uint64_t> StateIndex::find_by_id(std::uint64_t thread, std::span<std::uint64_t> room) const {
  const std::lock_guard lock(mutex_);
  std::size_t count = 0;
  for (auto entry = std::ranges::lower_bound(by_id_, thread, {}, &Entry::key);
       entry != by_id_.end() && entry->key == thread && count < room.size(); ++entry)
    room[count++] = entry->state;
  return room.first(count);
}

std::span<std::uint64_t> StateIndex::find_by_stack(std::uint64_t sp, std::span<std::uint64_t> room) const {
  const std::lock_guard lock(mutex_);
  const auto above =
      static_cast<std::size_t>(std::ranges::lower_bound(by_stack_, sp, {}, &Entry::key) - by_stack_.begin());
  std::size_t count = 0;
  for (std::size_t index = above - std::min(above, room.size() / 2);
       index < by_stack_.size() && count < room.size(); ++index)
    room[count++] = by_stack_[index].state;
  return room.first(count);
}

}  // namespace sampler::unwind::python
