#include "tests/fuzz/scene.h"
#include "tests/support/catch.h"
#include "unwind/runtimes/python/waits/await_chain.h"
#include "unwind/runtimes/python/waits/interpreters.h"

namespace sampler::test {
namespace {

namespace python = unwind::python;

// The memory of a CPython 3.12, with one object in it.
struct PythonImage {
  static constexpr std::uint64_t runtime = 0x10000;
  static constexpr std::uint64_t type = 0x11000;
  static constexpr std::uint64_t object = 0x12000;

  explicit PythonImage(const char* type_name) {
    constexpr std::uint64_t name = 0x13000;
    std::memcpy(&bytes[name], type_name, std::strlen(type_name));
    put(type + 24, name);
    put(object, 1);
    put(object + 8, type);
  }

  void put(std::uint64_t address, std::uint64_t word) { std::memcpy(&bytes[address], &word, sizeof word); }

  std::vector<std::uint8_t> bytes = std::vector<std::uint8_t>(memory_end);
  Scene scene{bytes};
  python::Layout layout = *python::find_layout(scene.process, {12, runtime});
  python::HeapLayout heap_layout = python::find_heap_layout(layout);
  python::Heap heap{scene.process, layout, heap_layout, 10'000};
};

TEST_CASE("a coroutine that awaits itself has one frame, and is not whole") {
  PythonImage image("coroutine");
  image.put(PythonImage::type + 40, 8);  // the size of an item
  const std::uint64_t frame = PythonImage::object + image.heap_layout.generator.frame;
  image.bytes[PythonImage::object + image.heap_layout.generator.state] = 0xff;
  image.put(frame + image.heap_layout.frame.slots - 8, 1);
  image.put(frame + image.heap_layout.frame.slots, PythonImage::object);
  python::CodeNames names(image.scene.context, image.layout);
  const auto chain = python::follow_awaits(image.heap, python::LiveFrames(image.heap, names), PythonImage::object);
  CHECK(chain.frames.size() == 1);
  CHECK(!chain.is_whole);
  CHECK(!image.heap.is_spent());
}

TEST_CASE("a Python set of an absurd size is read only as far as is allowed") {
  PythonImage image("set");
  image.put(PythonImage::object + 32, std::uint64_t{1} << 60);
  image.put(PythonImage::object + 40, PythonImage::object);
  CHECK(!image.heap.set(PythonImage::object).empty());
  CHECK(image.heap.is_spent());
}

TEST_CASE("lists of Python's interpreters and thread states may loop") {
  constexpr std::uint64_t interpreter = 0x20000;
  constexpr std::uint64_t state = 0x30000;
  PythonImage image("dict");
  const python::Layout& layout = image.layout;
  image.put(PythonImage::runtime + layout.runtime.interpreters, interpreter);
  image.put(interpreter + layout.interpreter.next, interpreter);
  image.put(interpreter + layout.interpreter.threads, state);
  image.put(state + layout.thread.interpreter, interpreter);
  image.put(state + layout.thread.next, state);
  image.put(state + layout.thread.id, 7);
  CHECK(python::Interpreters(image.heap, 1).thread_of_state(state) == 7);
  CHECK(!image.heap.is_spent());
}

}  // namespace
}  // namespace sampler::test
