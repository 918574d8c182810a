#pragma once

#include <set>

#include "unwind/runtimes/python/waits/await_chain.h"
#include "unwind/runtimes/python/waits/interpreters.h"

namespace sampler::unwind::python {

// asyncio's tasks, of every loop, at one reading. A task's id is its address: only unnamed tasks have a number.
class Tasks {
 public:
  static constexpr std::size_t most_tasks = 1'000'000;

  struct Running {
    TaskId id = 0;
    LiveFrame outermost;
  };

  Tasks(Heap& heap, Interpreters& interpreters, LiveFrames& reader)
      : heap_(heap),
        interpreters_(interpreters),
        reader_(reader),
        modules_(interpreters.globals_of("asyncio.tasks")) {}

  std::vector<Running> running();

  // Adds those that are not done, but for the ones that are running and those in `on_threads`. False if there are
  // too many to read.
  bool list(std::set<TaskId> on_threads, std::vector<Task>& tasks);

  // Whether `_asyncio.Task` was not of the size that is known.
  bool met_unknown_layout() const { return met_unknown_layout_; }

 private:
  // Of a task or a future, whether it is written in C or in Python.
  struct Fields {
    bool is_pending = false;
    bool is_cancelling = false;
    std::uint64_t waiter = 0;
    std::uint64_t coroutine = 0;  // only a task has one
    std::uint64_t name = 0;

    bool operator==(const Fields&) const = default;
  };

  struct Reading {
    Fields own;
    Fields of_waiter;
    AwaitChain chain;

    bool operator==(const Reading&) const = default;
  };

  Fields fields_of(std::uint64_t future);
  Reading reading_of(std::uint64_t task);
  void add_list(std::uint64_t head, std::vector<TaskId>& all);
  std::vector<TaskId> registered();
  bool has_time_limit(TaskId task, std::span<const LiveFrame> frames);
  std::optional<RuntimeWait> wait_of(TaskId task, const Reading& reading, std::span<const LiveFrame> frames);
  bool read_twice(std::span<const TaskId> ids, std::vector<Reading>& readings);
  void add(std::span<const TaskId> ids, std::vector<Task>& tasks);
  Task describe(std::uint64_t task, const Reading& reading);
  std::shared_ptr<const Frames> share(Frames frames);

  Heap& heap_;
  Interpreters& interpreters_;
  LiveFrames& reader_;
  std::vector<Heap::Items> modules_;
  std::map<Frames, std::shared_ptr<const Frames>> stacks_;
  bool met_unknown_layout_ = false;
};

}  // namespace sampler::unwind::python
