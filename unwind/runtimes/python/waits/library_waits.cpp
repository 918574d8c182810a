#include "unwind/runtimes/python/waits/library_waits.h"

namespace sampler::unwind::python {
namespace {

struct WaitingFunction {
  std::string_view module;
  std::string_view start;  // of its name; a dot in it means that `self` is what is waited for
  RuntimeWait::Kind kind;
  std::string_view type;
};

const WaitingFunction* find_waiting_function(std::string_view module, std::string_view name) {
  using Kind = RuntimeWait::Kind;
  static constexpr auto all = std::to_array<WaitingFunction>({
      {"threading", "Condition.wait", Kind::signal, "threading.Condition"},
      {"threading", "Event.wait", Kind::signal, "threading.Event"},
      {"threading", "Semaphore.acquire", Kind::signal, "threading.Semaphore"},
      {"threading", "Barrier.", Kind::signal, "threading.Barrier"},
      {"threading", "Timer.run", Kind::timer, "threading.Timer"},
      {"queue", "Queue.join", Kind::result, "queue.Queue"},
      {"queue", "Queue.", Kind::channel, "queue.Queue"},
      {"concurrent.futures._base", "Future.", Kind::result, "concurrent.futures.Future"},
      {"concurrent.futures._base", "wait", Kind::result, "concurrent.futures.wait"},
      {"concurrent.futures._base", "as_completed", Kind::result, "concurrent.futures.as_completed"},
      {"multiprocessing.pool", "ApplyResult.", Kind::result, "multiprocessing.pool.AsyncResult"},
      {"asyncio.locks", "Lock.acquire", Kind::lock, "asyncio.Lock"},
      {"asyncio.locks", "Event.wait", Kind::signal, "asyncio.Event"},
      {"asyncio.locks", "Condition.wait", Kind::signal, "asyncio.Condition"},
      {"asyncio.locks", "Semaphore.acquire", Kind::signal, "asyncio.Semaphore"},
      {"asyncio.locks", "Barrier.", Kind::signal, "asyncio.Barrier"},
      {"asyncio.queues", "Queue.join", Kind::result, "asyncio.Queue"},
      {"asyncio.queues", "Queue.", Kind::channel, "asyncio.Queue"},
      {"asyncio.tasks", "sleep", Kind::timer, "asyncio.sleep"},
      {"asyncio.tasks", "_wait", Kind::result, "asyncio.wait"},
      {"asyncio.taskgroups", "TaskGroup.", Kind::result, "asyncio.TaskGroup"},
      {"asyncio.streams", "StreamReader._wait_for_data", Kind::io, "asyncio.StreamReader"},
      {"asyncio.streams", "FlowControlMixin._drain_helper", Kind::io, "asyncio.StreamWriter"},
      {"asyncio.base_events", "Server.serve_forever", Kind::io, "asyncio.Server"},
  });
  const auto* const found = std::ranges::find_if(all, [&](const WaitingFunction& function) {
    return module == function.module && name.starts_with(function.start);
  });
  return found != all.end() ? &*found : nullptr;
}

}  // namespace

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
    const WaitingFunction* function =
        find_waiting_function(reader.module_of(frames[count]), reader.qualified_name(frames[count]));
    if (function == nullptr) break;
    outermost = function;
  }
  if (outermost == nullptr) return std::nullopt;
  const bool is_method = outermost->start.find('.') != std::string_view::npos;
  const std::uint64_t object = is_method ? reader.local(frames[count - 1], "self") : 0;
  return named_wait(outermost->kind, outermost->type, object, reader, frames.subspan(count));
}

}  // namespace sampler::unwind::python
