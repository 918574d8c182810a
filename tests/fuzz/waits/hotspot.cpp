#include "tests/fuzz/harnesses.h"
#include "tests/fuzz/scene.h"
#include "unwind/runtimes/hotspot/chunk_reader.h"
#include "unwind/runtimes/hotspot/stuck_reader.h"

namespace sampler::test {
namespace {

void use_hotspot_waits(attach::Bytes memory) {
  using namespace unwind::hotspot;
  Scene scene(memory);
  Layout vm = {8 + scene.input.byte() % 18};
  fill(scene.input, vm.heaps, vm.interpreter, vm.threads, vm.array, vm.thread_list, vm.heap, vm.blob, vm.nmethod,
       vm.point, vm.method, vm.pool, vm.codelets, vm.thread);
  const unsigned modes = scene.input.byte();
  HeapLayout objects = {static_cast<HeapLayout::Collector>(scene.input.byte() % 5), (modes & 4) != 0,
                        (modes & 8) != 0, (modes & 16) != 0, (modes & 32) != 0};
  fill(scene.input, objects.narrow_oop, objects.narrow_class, objects.collections, objects.klass, objects.z);
  LockLayout locks = {(modes & 64) != 0};
  fill(scene.input, locks.thread, locks.lock_stack, locks.monitor, locks.methods, locks.loaders);

  Stepper stepper(scene.context, vm);
  Heap heap(scene.process, vm, objects);
  StuckReader reader(scene.context, stepper, heap, locks, {});
  unwind::RuntimeThreads threads;
  reader.read_waits({}, threads);
  std::vector<unwind::Task> tasks;
  reader.read_tasks(tasks);

  // Chance seldom spells the names of classes that lead to the rest.
  heap.classes().internal("jdk.internal.vm.ThreadContainers");
  heap.references().meanings_on_stack(stack_address);
  const Object object = heap.at(stack_address);
  heap.items_of(object, 1024);
  WaitReader waits(heap, locks, Holders::Search::all);
  waits.of_platform({stack_address, 1, object}, {});
  waits.of_unmounted(object, Unmounted::blocked, {});
  unwind::RuntimeWait wait;
  waits.holders().set_initializer(object, wait);
  waits.holders().set_monitor_owner(stack_address, object, wait);
  if (const auto chunks = Chunks::find(heap)) {
    ChunkReader copier(vm, locks, *chunks, {scene.input.read<std::uint64_t>(), scene.input.byte()});
    scene.notes_of(copier);
  }
  std::vector<std::uint64_t> words(256);
  for (std::uint64_t& word : words) word = scene.input.read<std::uint64_t>();
  words[0] %= words.size();
  unwind::Frames frames;
  stepper.add_frozen(words, attach::Time::max(), frames);
}

const ListedHarness hotspot_waits("hotspot-waits", use_hotspot_waits);

}  // namespace
}  // namespace sampler::test
