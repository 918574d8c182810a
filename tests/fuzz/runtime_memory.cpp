#include "tests/fuzz/runtime_memory.h"

#include "tests/fuzz/scene.h"
#include "unwind/runtimes/hotspot/stepper.h"
#include "unwind/runtimes/node/stepper.h"
#include "unwind/runtimes/python/calls.h"
#include "unwind/runtimes/python/frame_reader.h"

namespace sampler::test {

using attach::Bytes;

void use_hotspot(Bytes memory) {
  using namespace unwind::hotspot;
  Scene scene(memory);
  Layout layout = {17 + scene.input.byte() % 9};
  if (scene.input.byte() == 1) {
    std::string missing;
    make_layout(scene.process, read_published(scene.process, {{"Structs", 8}, {"Types", 16}}), missing);
  }
  fill(scene.input, layout.heaps, layout.interpreter, layout.threads, layout.array, layout.thread_list, layout.heap,
       layout.blob, layout.nmethod, layout.point, layout.method, layout.pool, layout.codelets, layout.thread,
       layout.counters, layout.counter_memory, layout.collections);
  layout.stub_variables = stack_address;
  Unloading unloading(scene.process, layout);
  Methods methods(scene.process, layout, unloading);
  if (const auto method = methods.find(stack_address)) method->at(3);
  Stepper stepper(scene.context, layout);
  for (int round = 0; round < 2; ++round) {
    stepper.start_round();
    scene.walk([&](unwind::Cursor& cursor, unwind::Frames& frames) { return stepper.step(cursor, frames); });
  }
}

void use_v8(Bytes memory) {
  using namespace unwind::node;
  Scene scene(memory);
  Layout layout;
  fill(scene.input, layout.type, layout.map_type, layout.function_shared, layout.shared, layout.script,
       layout.scope.local_count, layout.scope.locals, layout.code, layout.deopt, layout.bytecodes);
  layout.scope.starts_with_positions = scene.input.byte() % 2 == 0;
  fill(scene.input, layout.collections.emplace());
  position_at(memory, scene.input.byte());
  const Heap heap(scene.process, layout);
  heap.name_in(stack_address + 1);
  Functions(heap).find(stack_address + 1);
  FrameReader reader(layout);
  const std::vector<std::uint64_t> notes = scene.notes_of(reader);
  symbols::Module engine({2, "node"});
  Stepper stepper(scene.context, engine, layout);
  for (int round = 0; round < 2; ++round) {
    stepper.start_round();
    scene.walk([&](unwind::Cursor& cursor, unwind::Frames& frames) { return stepper.step(cursor, notes, frames); });
  }
}

void use_cpython(Bytes memory) {
  using namespace unwind::python;
  Scene scene(memory);
  const std::uint64_t version = 0x030b0000 + (std::uint64_t{scene.input.byte()} % 3 << 16);
  Code{1, "f", "f.py", 1, {memory.begin(), memory.end()}}.line_at(scene.input.byte());
  const auto layout = find_layout(scene.process, version, stack_address + 8, stack_address);
  if (!layout) return;
  FrameReader reader(*layout, {stack_address, memory_end}, 1);
  reader.states.index.refresh(scene.process);
  const std::vector<std::uint64_t> notes = scene.notes_of(reader);
  Calls calls;
  calls.start(FrameReader::entries_in(notes));
  calls.take_from({stack_address, memory_end});
  calls.take_next();
  const std::vector<std::uint64_t> taken = reader.copies.take();
  for (std::span<const std::uint64_t> copies = taken; !copies.empty();)
    take_code(copies).line_at(scene.input.byte());
  std::vector<std::uint64_t> room(256);
  std::span<const std::uint64_t> copy(room.data(), copy_code(scene.process, *layout, stack_address, 1, room));
  if (!copy.empty()) take_code(copy);
}

}  // namespace sampler::test
