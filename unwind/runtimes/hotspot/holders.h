#pragma once

#include "unwind/runtimes/hotspot/virtual_threads.h"
#include "unwind/runtimes/waits.h"

namespace sampler::unwind::hotspot {

// Finds the thread that a lock's record of its owner means. It is good for one reading of the heap.
class Holders {
 public:
  // Some holders are found only by a search of all virtual threads, which may outlast the reading.
  enum class Search : std::uint8_t { none, all };

  Holders(Heap& heap, const LockLayout& layout, Search search);

  // Whether a holder was left out for lack of that search, since the last call.
  bool take_lack() { return std::exchange(lacks_search_, false); }

  const std::vector<JavaThread>& threads() const { return threads_; }
  const VirtualStates& states() const { return states_; }

  // Null unless it carries a virtual thread.
  Object mounted_on(const JavaThread& thread);

  // Each of these sets the holder of `wait`, if there is one and it is alive.
  void set_thread(const Object& thread, RuntimeWait& wait) const;
  void set_monitor_owner(std::uint64_t monitor, const Object& object, RuntimeWait& wait);
  // The virtual thread whose end opens the latch that has this `Sync`.
  void set_joined(const Object& latch, RuntimeWait& wait);
  // The thread that initialises the class that has this lock. Returns that class's name, or nothing.
  std::string set_initializer(const Object& lock, RuntimeWait& wait);

 private:
  struct Holder {
    std::optional<attach::ThreadId> thread;
    std::optional<TaskId> task;

    bool operator==(const Holder&) const = default;
  };
  using ByAddress = std::unordered_map<std::uint64_t, Holder>;

  Holder running_on(const JavaThread& thread);
  Holder with_java_id(std::uint64_t id);
  Holder with_stack_at(std::uint64_t address);
  Holder with_fast_lock(const Object& object);
  void add_fast_lock(std::uint64_t reference, const Holder& holder);
  void read_lock_stacks();
  bool read_virtual_threads();
  void add_virtual_thread(Heap& heap, const Object& thread);
  void read_initializers();

  Heap& heap_;
  const LockLayout& layout_;
  Search search_;
  bool lacks_search_ = false;
  std::vector<JavaThread> threads_;
  VirtualStates states_;
  ByAddress by_record_;
  std::unordered_map<std::uint64_t, Holder> by_java_id_;

  // The rest is read when it is first needed.
  std::map<std::uint64_t, const JavaThread*> by_stack_end_;
  bool has_lock_stacks_ = false;
  bool has_searched_ = false;
  ByAddress by_fast_lock_;
  ByAddress by_latch_;
  std::optional<std::map<std::uint64_t, std::pair<std::string, Holder>>> by_class_lock_;
};

}  // namespace sampler::unwind::hotspot
