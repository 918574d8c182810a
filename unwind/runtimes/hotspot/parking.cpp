// The part of `WaitReader` for java.util.concurrent, where each wait is a park on some blocker.
#include "unwind/runtimes/hotspot/wait_reader.h"

namespace sampler::unwind::hotspot {
namespace {

using WaitKind = RuntimeWait::Kind;

constexpr std::string_view concurrent = "java.util.concurrent.";

// "ReentrantLock" for java.util.concurrent.locks.ReentrantLock$FairSync. Other packages' names stay whole.
std::string public_name_of(std::string_view type) {
  if (!type.starts_with(concurrent)) return std::string(type);
  type = type.substr(0, type.find('$'));
  return std::string(type.substr(type.rfind('.') + 1));
}

RuntimeWait without_blocker(bool is_timed, const Calls& calls) {
  if (calls.has("java.lang.VirtualThread.sleepNanos")) return {WaitKind::timer, "Thread.sleep"};
  if (calls.has("sun.nio.ch.Poller.poll")) return {WaitKind::io, "socket"};
  if (calls.has("java.util.concurrent.ForkJoinTask.awaitDone")) return {WaitKind::result, "ForkJoinTask"};
  if (calls.has("jdk.internal.misc.ThreadFlock.awaitAll")) return {WaitKind::result, "StructuredTaskScope"};
  return {is_timed ? WaitKind::timer : WaitKind::signal, "LockSupport.park"};
}

// It has the name of the queue or barrier that it is a part of.
RuntimeWait for_condition(const Object& condition, const Calls& calls) {
  for (const std::string_view call : calls.in_jdk()) {
    if (!call.starts_with(concurrent)) continue;
    const std::string_view path = call.substr(0, call.rfind('.'));
    const std::string type(path.substr(path.find_last_of(".$") + 1));
    if (type.ends_with("Queue") || type.ends_with("Deque")) return {WaitKind::channel, type, condition.address};
    if (type == "CyclicBarrier") return {WaitKind::signal, type, condition.address};
  }
  return {WaitKind::signal, "Condition", condition.address};
}

}  // namespace

// Readers of a read-write lock leave no trace in it, so only a writer can be its holder.
RuntimeWait WaitReader::for_synchronizer(const Object& blocker) {
  const Object owner = heap_.field(blocker, "exclusiveOwnerThread");
  const std::string name = public_name_of(blocker.type->name);
  const bool is_lock = owner || name.find("Lock") != std::string::npos || name.find("Mutex") != std::string::npos;
  RuntimeWait wait = {is_lock ? WaitKind::lock : WaitKind::signal, name, blocker.address};
  holders_.set_thread(owner, wait);
  const bool has_ended =
      is_virtual(owner) ? holders_.states().has_ended(owner) : status_of(heap_, owner) == ThreadStatus::ended;
  // It may have unlocked it and ended just now.
  if (has_ended && heap_.address_in(heap_.at(blocker.address), "exclusiveOwnerThread") == owner.address)
    wait.object += " that the ended thread \"" + name_of(heap_, owner) + "\" left locked";
  return wait;
}

RuntimeWait WaitReader::to_be_unparked(const Object& thread, bool is_timed, const Calls& calls) {
  const Object blocker = heap_.field(thread, "parkBlocker");
  if (!blocker) return without_blocker(is_timed, calls);
  const std::string& type = blocker.type->name;
  if (type.starts_with(concurrent) && type.ends_with("$ConditionObject")) return for_condition(blocker, calls);
  RuntimeWait wait = {WaitKind::signal, public_name_of(type), blocker.address};
  if (calls.has("java.lang.VirtualThread.joinNanos")) {
    wait = {WaitKind::result, "Thread.join", blocker.address};
    if (!is_timed) holders_.set_joined(blocker, wait);
  } else if (blocker.is_a("java.util.concurrent.locks.AbstractOwnableSynchronizer")) {
    wait = for_synchronizer(blocker);
  } else if (blocker.is_a("java.util.concurrent.locks.StampedLock")) {
    wait.kind = WaitKind::lock;
  } else if (blocker.is_a("java.util.concurrent.FutureTask")) {
    wait = {WaitKind::result, "FutureTask", blocker.address};
    if (!is_timed) holders_.set_thread(heap_.field(blocker, "runner"), wait);
  } else if (blocker.is_a("java.util.concurrent.ForkJoinTask") && wait.object != "CompletableFuture") {
    wait = {WaitKind::result, "ForkJoinTask", blocker.address};
  } else if (wait.object == "CompletableFuture" || wait.object == "Phaser") {
    // Each waiter has a blocker of its own.
    wait = {wait.object == "Phaser" ? WaitKind::signal : WaitKind::result, wait.object};
  } else if (type.starts_with(concurrent) && wait.object.ends_with("Queue")) {
    wait.kind = WaitKind::channel;
  }
  return wait;
}

}  // namespace sampler::unwind::hotspot
