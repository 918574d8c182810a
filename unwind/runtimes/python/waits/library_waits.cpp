#include "unwind/runtimes/python/waits/library_waits.h"

namespace sampler::unwind::python {
namespace {

struct WaitingFunction {
  std::string_view file;
  std::string_view start;  // of its name; a dot in it means that `self` is what is waited for
  RuntimeWait::Kind kind;
  std::string_view type;
};

const WaitingFunction* find_waiting_function(const Code& code) {
  using Kind = RuntimeWait::Kind;
  static constexpr auto all = std::to_array<WaitingFunction>({
      {"threading.py", "Condition.wait", Kind::signal, "threading.Condition"},
      {"threading.py", "Event.wait", Kind::signal, "threading.Event"},
      {"threading.py", "Semaphore.acquire", Kind::signal, "threading.Semaphore"},
      {"threading.py", "Barrier.", Kind::signal, "threading.Barrier"},
      {"threading.py", "Timer.run", Kind::timer, "threading.Timer"},
      {"queue.py", "Queue.join", Kind::result, "queue.Queue"},
      {"queue.py", "Queue.", Kind::channel, "queue.Queue"},
      {"concurrent/futures/_base.py", "Future.", Kind::result, "concurrent.futures.Future"},
      {"concurrent/futures/_base.py", "wait", Kind::result, "concurrent.futures.wait"},
      {"concurrent/futures/_base.py", "as_completed", Kind::result, "concurrent.futures.as_completed"},
      {"multiprocessing/pool.py", "ApplyResult.", Kind::result, "multiprocessing.pool.AsyncResult"},
      {"asyncio/locks.py", "Lock.acquire", Kind::lock, "asyncio.Lock"},
      {"asyncio/locks.py", "Event.wait", Kind::signal, "asyncio.Event"},
      {"asyncio/locks.py", "Condition.wait", Kind::signal, "asyncio.Condition"},
      {"asyncio/locks.py", "Semaphore.acquire", Kind::signal, "asyncio.Semaphore"},
      {"asyncio/locks.py", "Barrier.", Kind::signal, "asyncio.Barrier"},
      {"asyncio/queues.py", "Queue.join", Kind::result, "asyncio.Queue"},
      {"asyncio/queues.py", "Queue.", Kind::channel, "asyncio.Queue"},
      {"asyncio/tasks.py", "sleep", Kind::timer, "asyncio.sleep"},
      {"asyncio/tasks.py", "_wait", Kind::result, "asyncio.wait"},
      {"asyncio/taskgroups.py", "TaskGroup.", Kind::result, "asyncio.TaskGroup"},
      {"asyncio/streams.py", "StreamReader._wait_for_data", Kind::io, "asyncio.StreamReader"},
      {"asyncio/streams.py", "FlowControlMixin._drain_helper", Kind::io, "asyncio.StreamWriter"},
      {"asyncio/base_events.py", "Server.serve_forever", Kind::io, "asyncio.Server"},
  });
  const auto* const found = std::ranges::find_if(all, [&](const WaitingFunction& function) {
    return code.name.starts_with(function.start) && is_in_file(code, function.file);
  });
  return found != all.end() ? &*found : nullptr;
}

}  // namespace

bool is_in_file(const Code& code, std::string_view file) {
  return code.file.size() > file.size() && code.file.ends_with(file) &&
         code.file[code.file.size() - file.size() - 1] == '/';
}

RuntimeWait named_wait(RuntimeWait::Kind kind, std::string_view type, std::uint64_t object, LiveFrames& reader,
                       std::span<const LiveFrame> frames) {
  using Kind = RuntimeWait::Kind;
  // The others are seldom shared, and the stack tells more of them than a variable would.
  const bool wants_name = object != 0 && (kind == Kind::lock || kind == Kind::signal || kind == Kind::channel);
  const std::string variable = wants_name ? reader.variable_of(object, frames) : "";
  return {kind, std::string(type) + (variable.empty() ? "" : " " + variable), object};
}

// A queue waits on a condition, and so on outwards. Only a signal is part of something larger in that way.
std::optional<RuntimeWait> library_wait(LiveFrames& reader, std::span<const LiveFrame> frames) {
  const WaitingFunction* outermost = nullptr;
  std::size_t count = 0;
  for (; count < frames.size() && (outermost == nullptr || outermost->kind == RuntimeWait::Kind::signal); ++count) {
    const WaitingFunction* function = find_waiting_function(reader.code_of(frames[count]));
    if (function == nullptr) break;
    outermost = function;
  }
  if (outermost == nullptr) return std::nullopt;
  const bool is_method = outermost->start.find('.') != std::string_view::npos;
  const std::uint64_t object = is_method ? reader.local(frames[count - 1], "self") : 0;
  return named_wait(outermost->kind, outermost->type, object, reader, frames.subspan(count));
}

}  // namespace sampler::unwind::python
