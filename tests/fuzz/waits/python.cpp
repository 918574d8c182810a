#include "tests/fuzz/harnesses.h"
#include "tests/fuzz/scene.h"
#include "unwind/runtimes/python/waits/library_waits.h"
#include "unwind/runtimes/python/waits/lock_waits.h"
#include "unwind/runtimes/python/waits/tasks.h"
#include "unwind/runtimes/python/waits/wait_reader.h"

namespace sampler::test {
namespace {

constexpr std::uint64_t most_python_reads = 20'000;

// Few inputs get as far as an object by way of the modules, so each reader is also given one directly.
void use_python_objects(Scene& scene, const unwind::python::Layout& layout) {
  using namespace unwind::python;
  HeapLayout heap_layout = find_heap_layout(layout);
  fill(scene.input, heap_layout.task_lists);
  Heap heap(scene.process, layout, heap_layout, most_python_reads);
  const std::uint64_t object = stack_address + 8 * scene.input.byte();
  heap.text(object);
  heap.number(object);
  heap.attribute(object, "a");
  heap.find(heap.dict(object), "a");
  CodeNames names(scene.context, layout);
  LiveFrames reader(heap, names);
  std::vector<LiveFrame> frames = follow_awaits(heap, reader, object).frames;
  if (frames.empty()) frames = reader.of_thread(object, 4);
  reader.add_marks(frames);
  reader.name(frames);
  reader.variable_of(object, frames);
  library_wait(reader, frames);
  Interpreters interpreters(heap, 1);
  LockWaits(heap, interpreters, reader).for_object(object, false, frames);
  std::vector<unwind::Task> tasks;
  Tasks(heap, interpreters, reader).list({}, tasks);
  heap.set(object);
}

void use_python_waits(attach::Bytes memory) {
  Scene scene(memory);
  const auto layout =
      unwind::python::find_layout(scene.process, {8U + scene.input.byte() % 9, stack_address + 8, stack_address});
  if (!layout) return;
  use_python_objects(scene, *layout);
  unwind::python::WaitReader reader(scene.context, *layout, {stack_address, memory_end}, most_python_reads);
  attach::ThreadNames names;
  reader.list_thread_names(names);
  attach::Snapshot snapshot = {.stack = {scene.stack[0]}};
  snapshot.registers.set(attach::reg::sp, stack_address);
  const unwind::Frames frames;
  const unwind::SeenThread seen = {1, true, stack_address + scene.input.read<std::uint16_t>(), snapshot, frames};
  unwind::RuntimeThreads threads;
  reader.read_waits({&seen, 1}, threads);
  std::vector<unwind::Task> tasks;
  reader.read_tasks(tasks);
}

const ListedHarness python_waits("python-waits", use_python_waits);

}  // namespace
}  // namespace sampler::test
