#include "unwind/runtimes/hotspot/wait_reader.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {

std::string WaitReader::describe(const Object& object) {
  if (object.type->name != "java.lang.Class") return object.type->name;
  const auto field = value_at<std::uint32_t>(heap_.process(), heap_.layout().klass.of_mirror);
  return "class " + heap_.classes().name_at(word_at(heap_.process(), object.address + field));
}

// Monitors are reentrant. A waiter that owns this one has just got it, and may be held at a safepoint before it can
// say so.
std::optional<RuntimeWait> WaitReader::to_enter(std::uint64_t monitor, std::optional<attach::ThreadId> thread,
                                                std::optional<TaskId> task) {
  const Object object = heap_.in_handle(monitor + layout_.monitor.object);
  if (!object) return std::nullopt;
  RuntimeWait wait = {RuntimeWait::Kind::lock, "monitor of " + describe(object), object.address};
  holders_.set_monitor_owner(monitor, object, wait);
  const bool is_its_own = (thread && wait.holder_thread == thread) || (task && wait.holder_task == task);
  return is_its_own ? std::nullopt : std::optional(wait);
}

std::optional<RuntimeWait> WaitReader::to_be_notified(std::uint64_t monitor, bool is_timed, const Calls& calls) {
  const Object object = heap_.in_handle(monitor + layout_.monitor.object);
  if (!object) return std::nullopt;
  if (!object.is_a("java.lang.Thread") || !calls.has("java.lang.Thread.join"))
    return RuntimeWait{RuntimeWait::Kind::signal, "monitor of " + describe(object), object.address};
  RuntimeWait wait = {RuntimeWait::Kind::result, "Thread.join", object.address};
  if (!is_timed) holders_.set_thread(object, wait);
  return wait;
}

RuntimeThread WaitReader::of_platform(const JavaThread& thread, const Calls& calls) {
  const Object mounted = holders_.mounted_on(thread);
  const std::uint64_t entering = word_at(heap_.process(), thread.address + layout_.thread.entering);
  const std::uint64_t waiting = word_at(heap_.process(), thread.address + layout_.thread.waiting);
  // A carrier has the status of the thread that is pinned to it.
  const std::uint32_t status = status_of(heap_, thread.object);
  const auto is = [&](std::uint32_t bit) { return (status & bit) != 0; };
  RuntimeThread found;
  if (mounted) found.task = java_id_of(heap_, mounted);
  // One that has been notified sleeps on, until the monitor is free.
  if (entering != 0 || (waiting != 0 && is(ThreadStatus::blocked))) {
    found.wait = to_enter(entering != 0 ? entering : waiting, thread.id, found.task);
  } else if (waiting != 0 && is(ThreadStatus::in_object_wait)) {
    found.wait = to_be_notified(waiting, is(ThreadStatus::timed), calls);
  } else if (const Object lock = heap_.in_handle(waiting + layout_.monitor.object);
             waiting != 0 && lock.is_a("[I")) {
    // The VM keeps an empty array as the lock of each class that is not yet initialised.
    RuntimeWait wait = {RuntimeWait::Kind::lock, "", lock.address};
    const std::string name = holders_.set_initializer(lock, wait);
    wait.object = "initialization of " + (name.empty() ? "a class" : name);
    found.wait = wait;
  } else if (is(ThreadStatus::sleeping)) {
    found.wait = {RuntimeWait::Kind::timer, "Thread.sleep"};
  } else if (is(ThreadStatus::parked)) {
    found.wait = to_be_unparked(mounted ? mounted : thread.object, is(ThreadStatus::timed), calls);
  }
  return found;
}

std::optional<RuntimeWait> WaitReader::of_unmounted(const Object& thread, Unmounted state, const Calls& calls) {
  // The VM's ObjectWaiter is not published. It has the monitor just after a handle of its thread.
  constexpr std::uint64_t thread_in_waiter = 24;
  if (state == Unmounted::runnable) return std::nullopt;
  if (state == Unmounted::parked || state == Unmounted::timed_parked)
    return to_be_unparked(thread, state == Unmounted::timed_parked, calls);
  const std::uint64_t handle = heap_.value<std::uint64_t>(thread, "objectWaiter") + thread_in_waiter;
  if (heap_.references().in_handle(handle) != thread.address) return std::nullopt;
  const std::uint64_t monitor = word_at(heap_.process(), handle + 8);
  return state == Unmounted::blocked ? to_enter(monitor, std::nullopt, java_id_of(heap_, thread))
                                     : to_be_notified(monitor, state == Unmounted::timed_waiting, calls);
}

}  // namespace sampler::unwind::hotspot
