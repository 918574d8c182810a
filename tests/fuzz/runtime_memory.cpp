#include "tests/fuzz/runtime_memory.h"

#include "tests/fuzz/scene.h"
#include "unwind/runtimes/hotspot/collections.h"
#include "unwind/runtimes/hotspot/stepper.h"
#include "unwind/runtimes/node/operands.h"
#include "unwind/runtimes/node/stepper.h"
#include "unwind/runtimes/node/wasm_names.h"
#include "unwind/runtimes/python/calls.h"
#include "unwind/runtimes/python/code_names.h"
#include "unwind/runtimes/python/frame_matcher.h"
#include "unwind/runtimes/python/frame_reader.h"
#include "unwind/runtimes/python/line_tables.h"

namespace sampler::test {

using attach::Bytes;

void use_hotspot(Bytes memory) {
  using namespace unwind::hotspot;
  Scene scene(memory);
  Layout layout = {8 + scene.input.byte() % 18};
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
  if (scene.input.byte() % 2 == 0) layout.flags = {"UseZGC"};
  Collections collections(scene.process, layout);
  Stepper stepper(scene.context, layout);
  for (int round = 0; round < 2; ++round) {
    collections.poll();
    stepper.start_round();
    scene.walk([&](unwind::Cursor& cursor, unwind::Frames& frames) { return stepper.step(cursor, frames); });
  }
}

void use_v8(Bytes memory) {
  using namespace unwind::node;
  Scene scene(memory);
  Layout layout;
  fill(scene.input, layout.type, layout.map_type, layout.function_shared, layout.shared, layout.script,
       layout.scope.local_count, layout.scope.locals, layout.code, layout.deopt, layout.bytecodes, layout.wasm);
  layout.scope.starts_with_positions = scene.input.byte() % 2 == 0;
  fill(scene.input, layout.collections.emplace());
  position_at(memory, scene.input.byte());
  const Heap heap(scene.process, layout);
  heap.name_in(stack_address + 1);
  Functions(heap).find(stack_address + 1);
  read_wasm_names(scene.process, 0, memory.size());
  only_increment(memory);
  mask_in(memory);
  loads_in(memory);
  deoptimisation_above({scene.process, 1, stack_address, scene.stack[0].bytes}, 0);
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
  const Installation python = {8U + scene.input.byte() % 9, stack_address + 8, stack_address, stack_address};
  line_in(memory, python.minor, 1, scene.input.byte());
  const auto layout = find_layout(scene.process, python);
  if (!layout) return;
  is_confirmed(scene.process, python, *layout);
  FrameReader reader(*layout, {stack_address, memory_end}, 1);
  reader.states.index.refresh(scene.process);
  const std::vector<std::uint64_t> notes = scene.notes_of(reader);
  Calls calls;
  calls.start(FrameReader::entries_in(notes));
  calls.take_from({stack_address, memory_end});
  calls.take_next();
  FrameMatcher matcher;
  matcher.start(FrameReader::entries_in(notes), scene.input.byte() % 2 == 0);
  unwind::StackReader stack(scene.stack);
  for (std::uint64_t sp = stack_address; sp < stack_address + 512; sp += 128)
    matcher.add_call({}, stack, {sp, sp + 128});
  if (matcher.match(scene.input.byte() % 2 == 0)) matcher.callers();
  CodeNames names(scene.context, *layout);
  names.learn(reader.copies.take());
  for (auto entries = FrameReader::entries_in(notes); !entries.empty();
       entries = entries.subspan(FrameReader::entry_size))
    names.frame_of(entries[FrameReader::code], entries[FrameReader::place], entries[FrameReader::mark]);
  std::vector<std::uint64_t> room(256);
  std::span<const std::uint64_t> copy(room.data(), copy_code(scene.process, *layout, stack_address, 1, room));
  if (!copy.empty()) take_code(copy);
}

}  // namespace sampler::test
