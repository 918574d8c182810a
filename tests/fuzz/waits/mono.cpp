#include "tests/fuzz/harnesses.h"
#include "tests/fuzz/scene.h"
#include "unwind/runtimes/mono/wait_finder.h"

namespace sampler::test {
namespace {

void use_mono_waits(attach::Bytes memory) {
  using namespace unwind::mono;
  Scene scene(memory);
  // The search reads every pointer around the variable, so most inputs skip it.
  if (scene.input.byte() == 1) ThreadTable::open(scene.process, stack_address);
  const ThreadTable table(scene.process, stack_address);
  std::vector<AttachedThread> threads = table.list();
  if (!threads.empty()) table.name_of(threads.front());
  threads.push_back({2, scene.input.byte(), stack_address, scene.input.read<std::uint16_t>()});
  const WaitFinder finder(scene.process, threads, [](std::uint64_t /*type*/) { return "Shop.Cart`1"; });
  attach::Snapshot snapshot;
  snapshot.registers.set(attach::reg::sp, stack_address);
  snapshot.registers.set(attach::reg::r10, 0);
  const unwind::Frames frames;
  const unwind::SeenThread seen = {1, true, scene.input.read<std::uint16_t>() * 4U, snapshot, frames};
  finder.monitor_wait(seen);
  finder.join_wait(seen);
}

const ListedHarness mono_waits("mono-waits", use_mono_waits);

}  // namespace
}  // namespace sampler::test
