#pragma once

#include "tests/e2e/runtimes/each_runtime.h"
#include "tests/e2e/stuck/dumps.h"

namespace sampler::test {

// The name of the thread or task that holds what `stack` waits for, or "".
inline std::string java_holder_of(const Json& dump, const Json& stack) {
  const Json& wait = stack.at("wait");
  if (!wait.is_object()) return "";
  for (const Json& task : dump.at("tasks")) {
    if (task.at("id") == wait.at("holder_task")) return task.at("name");
  }
  for (const Json& thread : dump.at("threads")) {
    if (thread.at("tid") == wait.at("holder_tid")) return thread.at("name");
  }
  return "";
}

// "kind: object: holder", by the names of Tangle.java's threads.
using JavaWaits = std::map<std::string, std::string>;

inline const JavaWaits tangled_waits = {
    {"monitor-a", "lock: monitor of Tangle$Account: monitor-b"},
    {"monitor-b", "lock: monitor of Tangle$Account: monitor-a"},
    {"lock-a", "lock: ReentrantReadWriteLock: lock-b"},
    {"lock-b", "lock: ReentrantLock: lock-a"},
    {"mixed-a", "lock: ReentrantLock: mixed-b"},
    {"mixed-b", "lock: monitor of Tangle$Account: mixed-a"},
    {"keeper", "timer: Thread.sleep: "},
    {"inflated-waiter", "lock: monitor of Tangle$Account: keeper"},
    {"class-waiter", "lock: monitor of class Tangle$Account: keeper"},
    {"reader", "lock: ReentrantReadWriteLock: keeper"},
    {"writer", "lock: ReentrantReadWriteLock: "},
    {"joiner", "result: Thread.join: keeper"},
    {"timed-joiner", "result: Thread.join: "},
    {"orphan", "lock: ReentrantLock that the ended thread \"careless\" left locked: "},
    {"notified", "lock: monitor of Tangle$Mailbox: notifier"},
    {"waiter", "signal: monitor of Tangle$Mailbox: "},
    {"condition", "signal: Condition: "},
    {"queue", "channel: LinkedBlockingQueue: "},
    {"latch", "signal: CountDownLatch: "},
    {"semaphore", "signal: Semaphore: "},
    {"promise", "result: CompletableFuture: "},
    {"computer", "channel: SynchronousQueue: "},
    {"future", "result: FutureTask: computer"},
};

// Of Tangle.java, once its `list` ("threads" or "tasks") has all those waits.
inline Json tangled_dump(const Child& target, const std::string& list) {
  JavaWaits waits;
  const auto has_all = [&](const Json& dump) {
    for (const Json& stack : dump.at(list)) {
      const Json& wait = stack.at("wait");
      if (!wait.is_object() || !tangled_waits.contains(stack.at("name"))) continue;
      waits[stack.at("name")] = wait.at("kind").get<std::string>() + ": " + wait.at("object").get<std::string>() +
                                ": " + java_holder_of(dump, stack);
    }
    return waits.size() == tangled_waits.size();
  };
  int tries = 0;
  Json dump = dump_when(
      target, [&](const Json& each) { return (has_all(each) && waits == tangled_waits) || ++tries == 20; });
  for (const auto& [name, expected] : tangled_waits) {
    CAPTURE(name);
    CHECK(waits[name] == expected);
  }
  return dump;
}

}  // namespace sampler::test
