#include "tests/fuzz/waits/hotspot_image.h"

#include "tests/fuzz/harnesses.h"
#include "unwind/runtimes/hotspot/chunk_reader.h"
#include "unwind/runtimes/hotspot/stuck_reader.h"

namespace sampler::test {
namespace {

// Virtual threads in each kind of container, and threads that wait for them.
class TangledImage : public HotSpotImage {
 public:
  static constexpr unwind::hotspot::ReturnBarrier barrier = {0x5151'5151, 96};

  TangledImage() {
    define_classes();
    const std::uint64_t account = make("Account");
    const std::uint64_t monitor = add({add({account}), 1, 0});
    const std::uint64_t latch = make(synchronizer);
    const std::uint64_t keeper = virtual_thread(
        11, parked, {{"termination", make("java.util.concurrent.CountDownLatch", {{"sync", latch}})}}, account);
    const std::uint64_t lock =
        make("java.util.concurrent.locks.ReentrantLock$Sync", {{"exclusiveOwnerThread", keeper}});
    const std::uint64_t locker = virtual_thread(12, parked, {{"parkBlocker", lock}});
    const std::uint64_t waiter = add({0, 0, 0, 0, monitor});
    const std::uint64_t enterer = virtual_thread(13, blocked, {{"objectWaiter", waiter}});
    put(waiter + 24, add({enterer}));
    const std::uint64_t forked = virtual_thread(
        14, parked, {{"parkBlocker", make("java.util.concurrent.FutureTask", {{"runner", locker}})}});
    const std::uint64_t flock = make("jdk.internal.misc.ThreadFlock", {{"threads", set_of({forked})}});
    const std::uint64_t owner = virtual_thread(
        15, parked, {{"headStackableScopes", make("jdk.internal.vm.StackableScope", {{"flock", flock}})}});
    const std::uint64_t executor = make("jdk.internal.misc.ThreadFlock", {{"threads", set_of({locker, enterer})}});
    define("jdk.internal.vm.ThreadContainers", "", {},
           {{"CONTAINER_REGISTRY", set_of({make("java.lang.ref.Reference", {{"referent", executor}})})}});
    define("jdk.internal.vm.ThreadContainers$RootContainer$TrackingRootContainer", "", {},
           {{"VTHREADS", set_of({keeper, owner})}});

    const std::uint64_t records = add({platform_thread(1, 0x200, {{"parkBlocker", latch}}, 0),
                                       platform_thread(2, 0x400, {{"cont", continuation(0)}}, monitor)});
    put(vm.threads, add({2, records}));
  }

 private:
  static constexpr std::uint64_t parked = 4;
  static constexpr std::uint64_t blocked = 12;
  static constexpr const char* synchronizer = "java.util.concurrent.locks.AbstractOwnableSynchronizer";

  void define_classes() {
    for (const char* name : {"Account", "[B", "[Ljava.lang.Object;"}) define(name, "", {});
    define("java.lang.String", "", {"value", "coder"});
    define("java.lang.Thread", "",
           {"tid", "name", "eetop", "threadStatus", "parkBlocker", "cont", "headStackableScopes"});
    define("java.lang.VirtualThread", "java.lang.Thread", {"state", "cont", "termination", "objectWaiter"},
           {{"VTHREAD_SCOPE", make("Account")},
            {"PARKED", parked},
            {"BLOCKED", blocked},
            {"WAIT", 13},
            {"TERMINATED", 15}});
    define("jdk.internal.vm.Continuation", "", {"tail"});
    define("jdk.internal.vm.StackChunk", "", {"parent", "size", "sp", "bottom", "lockStackSize", "flags"});
    define("jdk.internal.vm.StackableScope", "", {"previous", "flock"});
    define("jdk.internal.misc.ThreadFlock", "", {"threads"});
    define("java.lang.ref.Reference", "", {"referent"});
    define("java.util.KeySet", "", {"map"});
    define("java.util.Map", "", {"table", "nextTable"});
    define("java.util.Node", "", {"key", "next"});
    define("java.util.TreeBin", "java.util.Node", {"first"});
    define(synchronizer, "", {"exclusiveOwnerThread"});
    define("java.util.concurrent.locks.ReentrantLock$Sync", synchronizer, {});
    define("java.util.concurrent.CountDownLatch", "", {"sync"});
    define("java.util.concurrent.FutureTask", "", {"runner"});
  }

  std::uint64_t set_of(const std::vector<std::uint64_t>& keys) {
    std::uint64_t node = 0;
    for (const std::uint64_t key : keys) node = make("java.util.Node", {{"key", key}, {"next", node}});
    const std::uint64_t table = array("[Ljava.lang.Object;", 2, {0, make("java.util.TreeBin", {{"first", node}})});
    return make("java.util.KeySet", {{"map", make("java.util.Map", {{"table", table}})}});
  }

  // Of two chunks, which hold the monitor of `locked`.
  std::uint64_t continuation(std::uint64_t locked) {
    std::uint64_t chunk = 0;
    for (int left = 2; left > 0; --left) {
      chunk =
          make("jdk.internal.vm.StackChunk",
               {{"parent", chunk}, {"size", 6}, {"sp", 3}, {"bottom", 6}, {"lockStackSize", locked != 0 ? 1 : 0}});
      add({locked, 0, 0, 0, 0, 0});
    }
    return make("jdk.internal.vm.Continuation", {{"tail", chunk}});
  }

  std::uint64_t virtual_thread(std::uint64_t id, std::uint64_t state, Values values, std::uint64_t locked = 0) {
    values.insert({{"tid", id}, {"state", state}, {"cont", continuation(locked)}});
    return make("java.lang.VirtualThread", values);
  }

  std::uint64_t platform_thread(std::uint64_t id, std::uint64_t status, Values values, std::uint64_t entering) {
    const std::uint64_t name = make("java.lang.String", {{"value", array("[B", 1, {'a'})}});
    values.insert({{"tid", id}, {"threadStatus", status}, {"name", name}});
    const std::uint64_t thread = make("java.lang.Thread", values);
    const std::uint64_t record =
        add({add({thread}), add({id}), entering, 0, memory_end, memory_end, 0, 0, 72, 0, 0, 0, stack_address + 8});
    set(thread, "java.lang.Thread", "eetop", record);
    return record;
  }
};

const ListedHarness hotspot_image_waits("hotspot-image-waits",
                                        [](attach::Bytes damage) { read_hotspot_image(damage); });

}  // namespace

ImageReading read_hotspot_image(attach::Bytes damage) {
  using namespace unwind::hotspot;
  static const TangledImage image;
  const std::vector<std::uint8_t> memory = image.damaged(damage);
  const Scene scene(memory);
  Stepper stepper(scene.context, image.vm);
  Heap heap(scene.process, image.vm, image.objects);
  StuckReader reader(scene.context, stepper, heap, image.locks, {});
  const attach::Snapshot snapshot;
  const unwind::Frames frames = {
      scene.context.marker("java.lang.VirtualThread.joinNanos", symbols::CodeKind::managed)};
  const unwind::SeenThread joiner = {1, true, std::nullopt, snapshot, frames};
  ImageReading reading;
  reader.read_waits({&joiner, 1}, reading.threads);
  reader.read_tasks(reading.tasks);
  if (const auto chunks = Chunks::find(heap)) {
    ChunkReader copier(image.vm, image.locks, *chunks, TangledImage::barrier);
    const attach::Bytes stack = {reinterpret_cast<const std::uint8_t*>(&TangledImage::barrier.pc), 8};
    reading.notes.resize(1024);
    reading.notes.resize(copier.read({scene.process, 2, stack_address, stack}, reading.notes));
  }
  return reading;
}

}  // namespace sampler::test
