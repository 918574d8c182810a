#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "attach/target/process.h"
#include "unwind/unwind.h"

// What a runtime knows of why its threads and tasks stand still. It is read from the memory of a process that runs
// on, so anything may have changed halfway. A thread's id is here the one inside its own container.
namespace sampler::unwind {

using TaskId = std::uint64_t;

struct RuntimeWait {
  enum class Kind : std::uint8_t {
    lock,     // to enter it
    result,   // of a task, a future or another thread
    signal,   // a condition, an event or a semaphore
    channel,  // or a queue, to send or to receive
    timer,
    io,
  };

  Kind kind = Kind::lock;
  std::string object;         // its type or name, and never its address: "monitor of Account", "sync.Mutex"
  std::uint64_t address = 0;  // the same for all who wait for the same thing; 0 if that is not known
  // Who must act before the wait can end, if the runtime records that. At most one is set.
  std::optional<attach::ThreadId> holder_thread;
  std::optional<TaskId> holder_task;

  bool operator==(const RuntimeWait&) const = default;
};

struct RuntimeThread {
  std::optional<RuntimeWait> wait;
  std::optional<TaskId> task;  // the one that it runs
};

using RuntimeThreads = std::map<attach::ThreadId, RuntimeThread>;

// Work with a stack of its own that is on no thread.
struct Task {
  enum class Kind : std::uint8_t { goroutine, asyncio, virtual_thread };

  Kind kind = Kind::goroutine;
  bool is_runtimes_own = false;  // such as a worker of the collector
  WalkEnd end = WalkEnd::root;
  TaskId id = 0;  // no other task of the process has it
  std::string name;
  std::string state;  // in the runtime's own words: "chan receive"
  std::optional<RuntimeWait> wait;
  std::shared_ptr<const Frames> frames;  // never null; equal stacks should be one object, as there can be millions
  std::optional<Frame> created_at;
};

// A thread as it was a moment ago.
struct SeenThread {
  attach::ThreadId id = 0;
  bool is_blocked = false;
  std::optional<std::uint64_t> futex;  // the word on which it sleeps
  const attach::Snapshot& snapshot;    // of a blocked thread, it may have only sp, pc and the call's arguments
  const Frames& frames;
  bool is_timed = false;  // its sleep on `futex` ends whatever others do
};

// What a single look at a process has found so far.
struct Look {
  const symbols::AddressSpace& space;
  std::span<const SeenThread> threads;  // only those that the user has asked for
  std::function<Walk(const attach::Snapshot&, Frames&)> walk;
};

}  // namespace sampler::unwind
