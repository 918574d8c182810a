#include "tests/fuzz/runtime_memory.h"

#include "tests/fuzz/fake_process.h"
#include "unwind/runtimes/hotspot/stepper.h"
#include "unwind/runtimes/hotspot/thread_names.h"
#include "unwind/runtimes/node/stepper.h"
#include "unwind/runtimes/python/calls.h"
#include "unwind/runtimes/python/frame_reader.h"

namespace sampler::test {
namespace {

using attach::Bytes;
using symbols::ByteReader;

constexpr std::uint64_t stack_address = 0x10000;
constexpr std::uint64_t memory_end = 0x40000;

// Any pointer that is not too large leads somewhere.
class RepeatingProcess final : public FakeProcess {
 public:
  explicit RepeatingProcess(Bytes memory) : FakeProcess(memory), memory_(memory) {}
  bool is_alive() const override { return true; }
  std::size_t read_memory(std::uint64_t address, std::span<std::uint8_t> into) const override {
    std::size_t done = 0;
    while (!memory_.empty() && done < into.size() && address < memory_end && address + done < memory_end) {
      const Bytes rest = memory_.subspan((address + done) % memory_.size());
      const std::size_t size = std::min(rest.size(), into.size() - done);
      std::memcpy(into.data() + done, rest.data(), size);
      done += size;
    }
    return done;
  }

 private:
  Bytes memory_;
};

// Each is a structure of offsets, and takes a byte for each.
template <typename... Parts>
void fill(ByteReader& input, Parts&... parts) {
  const auto fill_one = [&](auto& part) {
    std::array<std::uint64_t, sizeof part / 8> offsets{};
    for (std::uint64_t& offset : offsets) offset = input.byte();
    std::memcpy(static_cast<void*>(&part), offsets.data(), sizeof offsets);
  };
  (fill_one(parts), ...);
}

// A thread in generated code.
struct Scene {
  explicit Scene(Bytes memory)
      : input(memory), context{std::make_shared<RepeatingProcess>(memory), modules}, process(*context.process) {}

  template <typename Step>
  void walk(const Step& step) {
    const symbols::AddressSpace space({{{0, memory_end}, &modules[symbols::anonymous_code], 0}});
    unwind::Cursor cursor = {{}, {}, unwind::StackReader(stack), space};
    for (unsigned number = 0; number < attach::reg::count; ++number)
      cursor.registers.set(number, stack_address + input.read<std::uint16_t>());
    cursor.registers.set(attach::reg::sp, stack_address);
    unwind::Frames frames;
    for (int left = 16; left > 0; --left, cursor.was_interrupted = false) {
      if (const auto taken = step(cursor, frames); !taken || taken->end) break;
    }
  }

  std::vector<std::uint64_t> notes_of(attach::CaptureReader& reader) const {
    std::vector<std::uint64_t> notes(1024);
    notes.resize(reader.read({process, 1, stack_address, stack[0].bytes}, notes));
    return notes;
  }

  ByteReader input;
  symbols::ModuleSet modules;
  unwind::RuntimeContext context;
  const attach::Process& process;
  std::array<attach::StackPiece, 1> stack = {
      {{stack_address, process.read_bytes(stack_address, 2048), memory_end}}};
};

}  // namespace

void use_hotspot(Bytes memory) {
  using namespace unwind::hotspot;
  Scene scene(memory);
  Layout layout = {17 + scene.input.byte() % 9};
  if (scene.input.byte() == 1) {
    std::string missing;
    make_layout(scene.process, read_published(scene.process, {{"Structs", 8}, {"Types", 16}}), missing);
  }
  fill(scene.input, layout.heaps, layout.interpreter, layout.threads, layout.oop_base, layout.array,
       layout.thread_list, layout.heap, layout.blob, layout.nmethod, layout.point, layout.method, layout.pool,
       layout.codelets, layout.thread, layout.counters, layout.counter_memory, layout.collections);
  layout.stub_variables = stack_address;
  ThreadNames(scene.process, layout).name_of(1, "main");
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
