#include "tests/fuzz/harnesses.h"
#include "tests/fuzz/waits/images.h"
#include "unwind/runtimes/python/waits/lock_waits.h"
#include "unwind/runtimes/python/waits/wait_reader.h"

namespace sampler::test {
namespace {

// A CPython 3.12 with tasks of each kind, and a thread that another joins.
class AsyncioImage : public MemoryImage {
 public:
  AsyncioImage() {
    const std::uint64_t future = object("_asyncio.Future", std::vector<std::uint64_t>(10));
    const std::uint64_t guard = instance("Lock", {});
    const std::uint64_t acquire =
        coroutine("asyncio.locks", "Lock.acquire", guard, object("_asyncio.FutureIter", {future}));
    const std::uint64_t locker =
        task("locker", coroutine("shop", "take", instance("Stock", {{"guard", guard}}), acquire), future);
    const std::uint64_t wrapper = object("coroutine_wrapper", {coroutine("shop", "inner", 0, 0)});
    const std::uint64_t in_python = instance(
        "Task",
        {{"_coro", coroutine("shop", "outer", 0, wrapper)}, {"_fut_waiter", locker}, {"_name", text("python")}});
    const std::uint64_t exit = object("method", {0, 0});
    const std::uint64_t timed = task("timed", coroutine("shop", "hurry", exit, 0), locker);
    put(exit + 24, instance("Timeout", {{"_task", timed}, {"_timeout_handler", guard}}));
    const std::uint64_t scheduled =
        instance("WeakSet", {{"data", set_of({object("weakref", {locker}), object("weakref", {in_python})})}});
    const std::uint64_t tasks = instance("module", {{"_scheduled_tasks", scheduled},
                                                    {"_eager_tasks", set_of({timed})},
                                                    {"_current_tasks", dict({{guard, locker}})}});

    const std::uint64_t end = object("_thread.lock", {futex});
    const std::uint64_t thread = instance("Thread", {{"_name", text("worker")}, {"_tstate_lock", end}});
    const std::uint64_t threading = instance("module", {{"_active", dict({{object("int", {8, 64}), thread}})}});
    joining = coroutine("threading", "Thread.join", end, 0) + frame_in_coroutine;

    const std::uint64_t interpreter = allocate(1024);
    const std::uint64_t state = allocate(256);
    put(runtime + 40, interpreter);
    put(interpreter + 72, state);
    put(interpreter + 944, dict({{text("asyncio.tasks"), tasks}, {text("threading"), threading}}));
    for (const auto& [offset, word] : Pairs{{8, 0}, {16, interpreter}, {136, 64}, {144, 2}})
      put(state + offset, word);
    code_type = type("code");
  }

  std::uint64_t runtime = allocate(512);
  std::uint64_t futex = allocate(64);
  std::uint64_t code_type = 0;
  std::uint64_t joining = 0;  // a frame

 private:
  using Pairs = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

  static constexpr std::uint64_t frame_in_coroutine = 72;

  // All have the size of a task, items as a coroutine has, and a dictionary as their first field.
  std::uint64_t type(const std::string& name) {
    if (types_.contains(name)) return types_[name];
    const std::uint64_t address = allocate(896);
    for (const auto& [offset, word] :
         Pairs{{24, add_bytes(name)}, {32, 176}, {40, 8}, {168, 0}, {256, 0}, {288, 16}})
      put(address + offset, word);
    return types_[name] = address;
  }

  std::uint64_t object(const std::string& name, std::vector<std::uint64_t> fields) {
    fields.insert(fields.begin(), {1, type(name)});
    return add(fields);
  }

  std::uint64_t text(const std::string& letters) {
    constexpr std::uint64_t is_compact_ascii = 0x64;
    const std::uint64_t address = object("str", {letters.size(), 0, is_compact_ascii});
    add_bytes(letters);
    return address;
  }

  std::uint64_t dict(const Pairs& items) {
    std::vector<std::uint64_t> keys = {1, 0x01'03'03, 0, items.size(), 0};
    for (const auto& [key, value] : items) keys.insert(keys.end(), {key, value});
    return object("dict", {items.size(), 0, add(keys), 0});
  }

  std::uint64_t instance(const std::string& name, const std::map<std::string, std::uint64_t>& attributes) {
    Pairs items;
    for (const auto& [key, value] : attributes) items.emplace_back(text(key), value);
    return object(name, {dict(items)});
  }

  std::uint64_t set_of(const std::vector<std::uint64_t>& members) {
    std::vector<std::uint64_t> table;
    for (const std::uint64_t member : members) table.insert(table.end(), {member, 0});
    return object("set", {0, 0, members.size() - 1, add(table)});
  }

  // It is suspended, with one variable and one operand.
  std::uint64_t coroutine(const std::string& module, const std::string& name, std::uint64_t self,
                          std::uint64_t awaited) {
    const std::uint64_t code = object("code", std::vector<std::uint64_t>(24));
    for (const auto& [offset, word] : Pairs{{64, 1},
                                            {96, object("tuple", {1, text("self")})},
                                            {112, text("a.py")},
                                            {128, text(name)},
                                            {136, object("bytes", {1, 0, 0x80})}})
      put(code + offset, word);
    const std::uint64_t globals = dict({{text("__name__"), text(module)}});
    return object("coroutine",
                  {0, 0, 0, 0, 0, 0, 0xff00'0000, code, 0, 0, globals, 0, 0, 0, code + 192, 2, self, awaited});
  }

  std::uint64_t task(const std::string& name, std::uint64_t body, std::uint64_t waiter) {
    const std::uint64_t address = object("_asyncio.Task", std::vector<std::uint64_t>(20));
    for (const auto& [offset, word] : Pairs{{128, waiter}, {136, body}, {144, text(name)}})
      put(address + offset, word);
    return address;
  }

  std::map<std::string, std::uint64_t> types_;
};

const ListedHarness python_image_waits("python-image-waits",
                                       [](attach::Bytes damage) { read_python_image(damage); });

}  // namespace

ImageReading read_python_image(attach::Bytes damage) {
  namespace python = unwind::python;
  constexpr std::uint64_t most_reads = 400'000;  // of which names get a small part
  static const AsyncioImage image;
  const std::vector<std::uint8_t> memory = image.damaged(damage);
  const Scene scene(memory);
  const python::Layout layout = python::find_layout(scene.process, {12, image.runtime, image.code_type}).value();
  python::WaitReader reader(scene.context, layout, {}, most_reads);
  ImageReading reading;
  reader.list_thread_names(reading.names);
  reader.read_tasks(reading.tasks);

  const python::HeapLayout objects = python::find_heap_layout(layout);
  python::Heap heap(scene.process, layout, objects, most_reads);
  python::Interpreters interpreters(heap, 1);
  python::CodeNames names(scene.context, layout);
  python::LiveFrames frames(heap, names);
  std::array stack = {frames.parse(image.joining, heap.bytes(image.joining, layout.frame.size))};
  frames.add_marks(stack);
  reading.threads[1].wait = python::LockWaits(heap, interpreters, frames).for_object(image.futex, false, stack);
  return reading;
}

}  // namespace sampler::test
