#pragma once

#include <map>

#include "attach/target/feedback.h"
#include "unwind/runtimes/python/waits/heap.h"

namespace sampler::unwind::python {

// The interpreters of a process and their threads, at one reading.
class Interpreters {
 public:
  // A `threading.Thread` that has started and not yet ended.
  struct Thread {
    attach::ThreadId id = 0;
    std::uint64_t object = 0;
    bool is_of_main_interpreter = false;
  };

  // Where an interpreter has `threading._active`. Finding that takes most of the time of reading names.
  struct ThreadTable {
    std::uint64_t modules = 0;
    std::uint64_t module_count = 0;
    std::uint64_t address = 0;  // 0 if it has not imported that module
  };
  using ThreadTables = std::vector<ThreadTable>;

  Interpreters(Heap& heap, attach::ThreadId main_thread);

  // False if an interpreter has something other than a dictionary for its modules.
  bool fit_layout() const { return fit_layout_; }

  const std::vector<std::uint64_t>& addresses() const { return addresses_; }
  std::vector<std::uint64_t> states() const;
  const std::vector<std::uint64_t>& gils() const { return gils_; }

  // The variables of that module, in each interpreter that has imported it.
  std::vector<Heap::Items> globals_of(std::string_view module);

  std::optional<attach::ThreadId> thread_of_pthread(std::uint64_t pthread) const;
  // The one that has made the state.
  std::optional<attach::ThreadId> thread_of_state(std::uint64_t state) const;

  std::vector<Thread> threads();
  // `tables` are those of an earlier reading, or none. They are brought up to date.
  void list_names(ThreadTables& tables, attach::ThreadNames& names);

 private:
  Heap::Items globals_in(std::uint64_t modules, std::string_view module);
  std::vector<Thread> threads(ThreadTables& tables);
  void add_states(std::uint64_t interpreter);
  attach::ThreadId current_id(std::uint64_t pthread, attach::ThreadId noted);

  Heap& heap_;
  attach::ThreadId main_thread_;
  bool fit_layout_ = true;
  std::vector<std::uint64_t> addresses_;
  std::vector<std::uint64_t> modules_;  // the main interpreter's are the last
  std::vector<std::uint64_t> gils_;
  std::map<std::uint64_t, std::uint64_t> pthreads_;  // by their states
  std::map<std::uint64_t, attach::ThreadId> ids_;    // by their pthreads
};

}  // namespace sampler::unwind::python
