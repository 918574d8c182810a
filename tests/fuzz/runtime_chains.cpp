// The readers of Ruby and PHP.
#include "tests/fuzz/harnesses.h"
#include "tests/fuzz/scene.h"
#include "unwind/runtimes/php/frame_reader.h"
#include "unwind/runtimes/php/pattern_frames.h"
#include "unwind/runtimes/ruby/frame_reader.h"
#include "unwind/runtimes/vm/mixed_stack.h"

namespace sampler::test {
namespace {

using unwind::vm::ChainReader;

// Few inputs get as far as a frame by way of a thread, so the reader is also given some directly.
void use_functions(Scene& scene, ChainReader& reader) {
  std::array<unwind::vm::NotedFrame, 4> frames;
  const auto any_address = [&] { return stack_address + 8 * scene.input.byte(); };
  for (unwind::vm::NotedFrame& frame : frames) frame = {any_address(), any_address(), any_address()};
  frames[0].code = 0;
  reader.identify(scene.process, frames);
  for (const unwind::vm::NotedFrame& frame : frames) {
    unwind::vm::NameCopy name;
    reader.copy_name(scene.process, frame, name);
    reader.line_of(scene.process, frame);
    std::span<const std::uint64_t> copy = name.words(frame.mark);
    symbols::Naming naming;
    unwind::vm::NameCopy::take(copy, naming);
  }
}

void use_chain(Scene& scene, ChainReader& reader, std::unique_ptr<ChainReader> second_reader) {
  use_functions(scene, reader);
  const std::vector<std::uint64_t> notes = scene.notes_of(reader);
  symbols::Module machine({2, "machine"});
  unwind::vm::MixedStack stack(
      scene.context, {machine, {machine, {0, 64}}, [](std::string_view) { return unwind::vm::NativeRole(); }},
      {scene.context, std::move(second_reader), "[freed]"});
  stack.learn(reader.copies.take());
  scene.walk([&](unwind::Cursor& cursor, unwind::Frames& frames) {
    stack.begin(cursor, notes);
    for (unsigned left = scene.input.byte() % 8; left > 0; --left)
      frames.emplace_back(machine.id(), scene.input.byte());
    unwind::WalkEnd end = scene.input.byte() % 2 == 0 ? unwind::WalkEnd::root : unwind::WalkEnd::no_progress;
    stack.finish(cursor, frames, end);
    stack.activity_in(frames);
    return unwind::php::leave_compiled_pattern(cursor) ? std::optional(unwind::FrameStepper::Step()) : std::nullopt;
  });
}

void use_ruby(attach::Bytes memory) {
  using namespace unwind::ruby;
  constexpr std::array versions = {"3.1.2", "3.2.2", "3.3.6", "3.4.1", "4.0.0"};
  Scene scene(memory);
  Layout layout = layout_of(versions[scene.input.byte() % versions.size()]).value();
  layout.vm = layout.is_collecting = stack_address;
  fill(scene.input, layout.symbols, layout.threads_in_ractor, layout.link_in_ractor, layout.id_in_pthread);
  const auto reader = std::make_unique<FrameReader>(layout);
  reader->threads.refresh(scene.process, layout);
  use_chain(scene, *reader, std::make_unique<FrameReader>(layout));
  Objects(scene.process, layout).id_of_variable(stack_address + 8 * scene.input.byte(), "a");
  attach::ThreadNames names;
  list_thread_names(scene.process, layout, names);
  const attach::Snapshot snapshot;
  const unwind::Frames frames;
  const unwind::SeenThread seen = {1, true, stack_address, snapshot, frames};
  unwind::RuntimeThreads threads;
  read_waits(scene.process, layout, {&seen, 1}, threads);
}

void use_php(attach::Bytes memory) {
  using namespace unwind::php;
  Scene scene(memory);
  const Layout layout =
      find_layout("8." + std::to_string(1 + scene.input.byte() % 5) + ".0", stack_address).value();
  is_confirmed(scene.process, layout, stack_address);
  use_chain(scene, *std::make_unique<FrameReader>(layout, 1), std::make_unique<FrameReader>(layout, 1));
}

const ListedHarness ruby_harness("ruby", use_ruby);
const ListedHarness php_harness("php", use_php);

}  // namespace
}  // namespace sampler::test
