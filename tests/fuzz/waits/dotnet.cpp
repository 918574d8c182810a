#include "tests/fuzz/harnesses.h"
#include "tests/fuzz/scene.h"
#include "unwind/runtimes/dotnet/wait_reader.h"

namespace sampler::test {
namespace {

void use_dotnet_waits(attach::Bytes memory) {
  using namespace unwind::dotnet;
  Scene scene(memory);
  const Published published = {{stack_address, stack_address + 256}, scene.input.byte() % 2 * stack_address};
  ThreadStore::open(scene.process, published);
  ThreadStore::Layout layout;
  for (std::uint64_t* offset : {&layout.first_link, &layout.link, &layout.managed_id, &layout.id,
                                &layout.object_handle, &layout.local_data.emplace()})
    *offset = scene.input.byte();
  const ThreadStore store(scene.process, published, layout, stack_address);
  RuntimeObjects objects(scene.process, 6 + scene.input.byte() % 5);
  WaitReader reader(scene.process, store, objects);
  attach::Snapshot snapshot;
  snapshot.registers.set(attach::reg::sp, scene.input.read<std::uint16_t>() * 4U);
  const std::array<std::string, 2> callers = {"System.Threading.Thread::Join",
                                              "System.Threading.ReaderWriterLockSlim::WaitOnEvent"};
  std::vector<ManagedThread> threads = store.list();
  threads.resize(std::min<std::size_t>(threads.size(), 4));
  for (const ManagedThread& thread : threads) {
    store.name_of(thread);
    reader.wait_of({thread.id, true, stack_address, snapshot, {}}, callers);
  }
}

const ListedHarness dotnet_waits("dotnet-waits", use_dotnet_waits);

}  // namespace
}  // namespace sampler::test
