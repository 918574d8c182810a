#include "tests/fuzz/waits/hotspot_image.h"
#include "tests/support/catch.h"
#include "unwind/runtimes/hotspot/heap.h"

namespace sampler::test {
namespace {

TEST_CASE("the fuzzer's image of HotSpot leads to each list of virtual threads, and to their holders") {
  const ImageReading reading = read_hotspot_image({});
  std::map<unwind::TaskId, unwind::TaskId> holders;
  for (const unwind::Task& task : reading.tasks) holders[task.id] = task.wait.value().holder_task.value_or(0);
  CHECK(holders == decltype(holders){{11, 0}, {12, 11}, {13, 11}, {14, 12}, {15, 0}});
  for (const attach::ThreadId thread : {1, 2}) CHECK(reading.threads.at(thread).wait.value().holder_task == 11U);
  CHECK(reading.notes.size() == 13);
}

TEST_CASE("the fuzzer's image of Python leads to its tasks and threads") {
  const ImageReading reading = read_python_image({});
  std::map<std::string, std::string> waits;
  for (const unwind::Task& task : reading.tasks)
    waits[task.name] = task.wait.value().object + (task.wait.value().holder_task ? ", held" : "");
  CHECK(waits == decltype(waits){{"locker", "asyncio.Lock Stock.guard"},
                                 {"python", "asyncio.Task, held"},
                                 {"timed", "asyncio.Task"}});
  CHECK(reading.names == attach::ThreadNames{{2, "worker"}});
  CHECK(reading.threads.at(1).wait.value().holder_thread == 2);
}

TEST_CASE("HotSpot's classes are found although they were first asked for before it had loaded them") {
  HotSpotImage image;
  image.define("java.lang.Object", "", {});
  std::vector<std::uint8_t> memory = image.damaged({});
  const Scene scene(memory);
  unwind::hotspot::Heap heap(scene.process, image.vm, image.objects);
  CHECK(heap.classes().well_known("java.lang.Thread") == nullptr);
  CHECK(heap.classes().internal("jdk.internal.vm.StackableScope") == nullptr);
  for (const char* name : {"java.lang.Thread", "jdk.internal.vm.StackableScope"}) image.define(name, "", {});
  std::ranges::copy(image.damaged({}), memory.begin());
  CHECK(heap.classes().well_known("java.lang.Thread") != nullptr);
  CHECK(heap.classes().internal("jdk.internal.vm.StackableScope") != nullptr);
}

}  // namespace
}  // namespace sampler::test
