#include "unwind/runtimes/python/waits/wait_reader.h"

#include "unwind/runtimes/python/waits/tasks.h"
#include "unwind/runtimes/python/waits/thread_waits.h"

namespace sampler::unwind::python {

WaitReader::WaitReader(const RuntimeContext& context, const Layout& layout, symbols::AddressRange code,
                       std::uint64_t most_reads)
    : context_(context),
      layout_(layout),
      heap_layout_(find_heap_layout(layout)),
      code_(code),
      most_reads_(most_reads),
      main_thread_(context.process->inner_id(context.process->id())) {}

void WaitReader::find_task_lists(const symbols::AddressSpace& space) {
  constexpr std::string_view section = ".AsyncioDebug";
  const auto* code =
      space.find_module([&](const symbols::Module& module) { return !module.section(section).empty(); });
  if (code != nullptr)
    met_unknown_layout_ |= !add_task_lists(heap_layout_, layout_, code->module->section(section));
}

// A recording asks for these, so it says nothing of a layout that is not known.
void WaitReader::list_thread_names(attach::ThreadNames& names) {
  Heap heap(*context_.process, layout_, heap_layout_, most_reads_ / 200);
  // A program may replace that table, or its module.
  constexpr unsigned readings_per_search = 16;
  if (++name_readings_ % readings_per_search == 0) thread_tables_.clear();
  Interpreters(heap, main_thread_).list_names(thread_tables_, names);
}

void WaitReader::read_waits(std::span<const SeenThread> seen, RuntimeThreads& threads) {
  Heap heap(*context_.process, layout_, heap_layout_, most_reads_ / 20);
  Interpreters interpreters(heap, main_thread_);
  if (!names_) names_ = std::make_unique<CodeNames>(context_, layout_);
  LiveFrames reader(heap, *names_);
  LockWaits locks(heap, interpreters, reader);
  Tasks tasks(heap, interpreters, reader);
  const std::vector<Tasks::Running> running = tasks.running();
  const ThreadWaits waits(heap, reader, seen, code_, main_thread_);
  RuntimeThreads found;
  for (const SeenThread& thread : seen) {
    const RuntimeThread own = {waits.wait_of(thread, locks),
                               waits.task_of(thread, running, context_.modules.jit())};
    if (own.wait || own.task) found[thread.id] = own;
  }
  met_unknown_layout_ |= !interpreters.fit_layout() || locks.met_unknown_layout() || tasks.met_unknown_layout();
  if (met_unknown_layout_) return;
  for (const auto& [id, own] : found) {
    if (own.wait) threads[id].wait = own.wait;
    if (own.task) on_threads_.insert(threads[id].task.emplace(*own.task));
  }
}

void WaitReader::read_tasks(std::vector<Task>& tasks) {
  Heap heap(*context_.process, layout_, heap_layout_, most_reads_);
  Interpreters interpreters(heap, main_thread_);
  if (!names_) names_ = std::make_unique<CodeNames>(context_, layout_);
  LiveFrames reader(heap, *names_);
  Tasks all(heap, interpreters, reader);
  const std::size_t before = tasks.size();
  has_too_many_tasks_ |= !all.list(std::exchange(on_threads_, {}), tasks);
  met_unknown_layout_ |= !interpreters.fit_layout() || all.met_unknown_layout();
  if (met_unknown_layout_) tasks.resize(before);
}

void WaitReader::add_to(RuntimeReport& report) const {
  if (met_unknown_layout_) {
    report.problems.emplace(
        "this build of CPython does not lay out its objects as expected, so its locks and tasks are not shown",
        "those of the standard builds of 3.8 to 3.15 are read");
  } else if (has_too_many_tasks_) {
    report.problems.emplace("there are too many asyncio tasks to read them all",
                            "the counts of tasks are lower bounds");
  }
}

}  // namespace sampler::unwind::python
