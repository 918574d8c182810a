#include "unwind/runtimes/python/waits/interpreters.h"

#include "unwind/runtimes/python/state_finder.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {

Interpreters::Interpreters(Heap& heap, attach::ThreadId main_thread) : heap_(heap), main_thread_(main_thread) {
  constexpr std::size_t most_interpreters = 256;
  const Layout& layout = heap.frame_layout;
  for (std::uint64_t interpreter = heap.word(layout.runtime_address + layout.runtime.interpreters);
       interpreter != 0 && gils_.size() < most_interpreters;
       interpreter = heap.word(interpreter + layout.interpreter.next)) {
    // There are none while it starts, and they are `None` for a moment as it ends.
    const std::uint64_t modules = heap.word(interpreter + layout.interpreter.modules);
    fit_layout_ &= modules == 0 || heap.is_a(modules, "dict") || heap.is_a(modules, "NoneType") || heap.is_spent();
    addresses_.push_back(interpreter);
    modules_.push_back(modules);
    gils_.push_back(gil_address(heap.process, layout, interpreter));
    add_states(interpreter);
  }
}

// The newest come first, so a thread is not taken for an older one that had its stack.
void Interpreters::add_states(std::uint64_t interpreter) {
  const Layout& layout = heap_.frame_layout;
  for (std::uint64_t address = heap_.word(interpreter + layout.interpreter.threads); address != 0;) {
    const std::vector<std::uint8_t> state = heap_.bytes(address, thread_size);
    const std::uint64_t pthread = word_in(state, layout.thread.pthread);
    if (word_in(state, layout.thread.interpreter) != interpreter || !pthreads_.emplace(address, pthread).second)
      return;
    const attach::ThreadId id = thread_id_in(heap_.process, layout, state);
    if (id != 0 && !ids_.contains(pthread)) ids_[pthread] = current_id(pthread, id);
    address = word_in(state, layout.thread.next);
  }
}

// After a fork, a state may keep the id that its thread had in the parent. The C library keeps its own right.
attach::ThreadId Interpreters::current_id(std::uint64_t pthread, attach::ThreadId noted) {
  const auto id = static_cast<attach::ThreadId>(heap_.word(pthread + heap_.frame_layout.id_in_pthread));
  return id == main_thread_ ? id : noted;
}

std::vector<std::uint64_t> Interpreters::states() const {
  std::vector<std::uint64_t> all;
  all.reserve(pthreads_.size());
  for (const auto& [state, pthread] : pthreads_) all.push_back(state);
  return all;
}

Heap::Items Interpreters::globals_in(std::uint64_t modules, std::string_view module) {
  return heap_.attributes(heap_.find(heap_.dict(modules), module));
}

std::vector<Heap::Items> Interpreters::globals_of(std::string_view module) {
  std::vector<Heap::Items> all;
  all.reserve(modules_.size());
  for (const std::uint64_t modules : modules_) all.push_back(globals_in(modules, module));
  return all;
}

std::optional<attach::ThreadId> Interpreters::thread_of_pthread(std::uint64_t pthread) const {
  const auto found = ids_.find(pthread);
  return found != ids_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<attach::ThreadId> Interpreters::thread_of_state(std::uint64_t state) const {
  const auto found = pthreads_.find(state);
  return found != pthreads_.end() ? thread_of_pthread(found->second) : std::nullopt;
}

std::vector<Interpreters::Thread> Interpreters::threads(ThreadTables& tables) {
  std::vector<Thread> found;
  tables.resize(modules_.size());
  for (std::size_t index = 0; index < modules_.size(); ++index) {
    ThreadTable& table = tables[index];
    const std::uint64_t modules = modules_[index];
    const std::uint64_t count = heap_.field(modules, first_field);
    if (table.modules != modules || table.module_count != count) {
      const Heap::Items globals = globals_in(modules, "threading");
      table = {modules, count, heap_.find(globals, "_active")};
      // It is still being imported, so the next reading must look again.
      if (table.address == 0 && !globals.empty()) table = {};
    }
    for (const auto& [pthread, object] : heap_.dict(table.address)) {
      if (const auto id = thread_of_pthread(heap_.number(pthread)))
        found.push_back({*id, object, index + 1 == modules_.size()});
    }
  }
  return found;
}

std::vector<Interpreters::Thread> Interpreters::threads() {
  ThreadTables tables;
  return threads(tables);
}

// A thread that Python did not start is "Dummy-1" to it, and each subinterpreter has a "MainThread" of its own.
void Interpreters::list_names(ThreadTables& tables, attach::ThreadNames& names) {
  for (const Thread& thread : threads(tables)) {
    const std::string& type = heap_.type_of(thread.object).name;
    if (type == "_DummyThread" || (type == "_MainThread" && !thread.is_of_main_interpreter)) continue;
    std::string name = heap_.text(heap_.attribute(thread.object, "_name"));
    if (!name.empty()) names[thread.id] = std::move(name);
  }
}

}  // namespace sampler::unwind::python
