#include "unwind/runtimes/python/waits/thread_waits.h"

#include "unwind/runtimes/python/frame_reader.h"

namespace sampler::unwind::python {

ThreadWaits::ThreadWaits(Heap& heap, LiveFrames& reader, std::span<const SeenThread> threads,
                         symbols::AddressRange code, attach::ThreadId main_thread)
    : reader_(reader) {
  const auto finder = std::make_unique<StateFinder>(heap.frame_layout, code, main_thread);
  const auto memory = std::make_unique<FrameMemory>(heap.frame_layout);
  finder->index.refresh(heap.process);
  for (const SeenThread& thread : threads) {
    const attach::Snapshot& snapshot = thread.snapshot;
    if (snapshot.stack.empty()) continue;
    const std::uint64_t sp = snapshot.registers.sp();
    const attach::Bytes stack = attach::slice(snapshot.stack[0].bytes, sp - snapshot.stack[0].address);
    // The copy is older than this reading, so it tells only how far the stack reaches.
    memory->start(heap.process);
    const auto states = finder->find({heap.process, thread.id, sp, stack, snapshot.registers}, *memory);
    if (states.empty()) continue;
    newest_[thread.id] = StateFinder::newest_of(states).frames;
    for (const StateFinder::State& state : states) {
      if (state.is_on_stack) runners_[state.address] = thread.id;
    }
  }
}

std::vector<LiveFrame> ThreadWaits::frames_of(attach::ThreadId thread, std::size_t most) const {
  const auto newest = newest_.find(thread);
  return newest != newest_.end() ? reader_.of_thread(newest->second, most) : std::vector<LiveFrame>();
}

std::optional<RuntimeWait> ThreadWaits::wait_of(const SeenThread& thread, LockWaits& locks) const {
  constexpr std::size_t most_frames = 8;
  if (!thread.is_blocked || !thread.futex) return std::nullopt;
  if (auto wait = locks.for_gil(*thread.futex, runners_)) {
    // It has had its turn since.
    if (wait->holder_thread == thread.id) wait->holder_thread.reset();
    return wait;
  }
  std::vector<LiveFrame> frames = frames_of(thread.id, most_frames);
  reader_.add_marks(frames);
  auto wait = locks.for_object(*thread.futex, thread.is_timed, frames);
  return wait && wait->holder_thread == thread.id ? std::nullopt : wait;
}

// The thread must be in the task now, and have been in its function when its stack was taken. Else a loop that has
// woken since would seem to have slept inside a task.
std::optional<TaskId> ThreadWaits::task_of(const SeenThread& thread, std::span<const Tasks::Running> running,
                                           const symbols::JitModule& methods) const {
  const auto is_in_stack = [&](const Tasks::Running& task) {
    const Code& code = reader_.code_of(task.outermost);
    return std::ranges::any_of(thread.frames, [&](const Frame& frame) {
      if (frame.code != symbols::jit_code) return false;
      const symbols::SourceFrame& function = methods.method_at(frame.offset).frames.front();
      return function.system_name == code.name && function.file == code.file;
    });
  };
  std::optional<std::vector<LiveFrame>> frames;
  for (const Tasks::Running& task : running) {
    if (!is_in_stack(task)) continue;
    if (!frames) frames = frames_of(thread.id, FrameReader::most_frames);
    if (std::ranges::count(*frames, task.outermost.address, &LiveFrame::address) > 0) return task.id;
  }
  return std::nullopt;
}

}  // namespace sampler::unwind::python
