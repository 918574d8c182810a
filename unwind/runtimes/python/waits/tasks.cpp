#include "unwind/runtimes/python/waits/tasks.h"

#include "unwind/runtimes/python/waits/library_waits.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {

Tasks::Fields Tasks::fields_of(std::uint64_t future) {
  const Heap::Type& type = heap_.type_of(future);
  const auto& offsets = heap_.layout.task;
  const bool is_task = type.native_name == "_asyncio.Task";
  if (!is_task && type.native_name != "_asyncio.Future") {
    const Heap::Items items = heap_.attributes(future);
    // While it is pending, its state may be only its class's.
    const std::uint64_t state = heap_.find(items, "_state");
    return {!items.empty() && (state == 0 || heap_.name(state) == "PENDING"),
            heap_.number(heap_.find(items, "_num_cancels_requested")) > 0, heap_.find(items, "_fut_waiter"),
            heap_.find(items, "_coro"), heap_.find(items, "_name")};
  }
  if (is_task && type.native_size != offsets.size) {
    met_unknown_layout_ = true;
    return {};
  }
  const std::vector<std::uint8_t> copy =
      heap_.bytes(heap_.frame_layout.fields_of(future), is_task ? offsets.size : offsets.state + 4);
  const auto number_at = [&](std::uint64_t offset) {
    return attach::ByteReader(copy, offset).read<std::int32_t>();
  };
  return {!copy.empty() && number_at(offsets.state) == 0, offsets.cancels != 0 && number_at(offsets.cancels) > 0,
          word_in(copy, offsets.waiter), word_in(copy, offsets.coroutine), word_in(copy, offsets.name)};
}

Tasks::Reading Tasks::reading_of(std::uint64_t task) {
  const Fields own = fields_of(task);
  return {own, fields_of(own.waiter), follow_awaits(heap_, reader_, own.coroutine)};
}

std::vector<Tasks::Running> Tasks::running() {
  std::vector<Running> found;
  const auto consider = [&](TaskId task) {
    AwaitChain chain = reading_of(task).chain;
    reader_.add_marks(chain.frames);
    if (chain.is_running) found.push_back({task, chain.frames.back()});
  };
  for (const Heap::Items& globals : modules_) {
    for (const auto& [loop, task] : heap_.dict(heap_.find(globals, "_current_tasks"))) consider(task);
  }
  if (const std::uint64_t offset = heap_.layout.task_lists.running) {
    for (const std::uint64_t state : interpreters_.states()) consider(heap_.word(state + offset));
  }
  return found;
}

// A task that ends meanwhile loses its links, so the rest of the ring is then read from its other end.
void Tasks::add_list(std::uint64_t head, std::vector<TaskId>& all) {
  for (const std::uint64_t link : {0U, 8U}) {
    std::uint64_t node = heap_.word(head + link);
    for (std::size_t count = 0; node != head && node != 0 && count <= most_tasks; ++count) {
      all.push_back(node - heap_.layout.task_lists.node);
      node = heap_.word(node + link);
    }
    if (node == head) return;
  }
}

// An eager task is in a plain set until its first `await`. From 3.14 the sets have only tasks that are written in
// Python.
std::vector<TaskId> Tasks::registered() {
  std::vector<TaskId> all;
  for (const Heap::Items& globals : modules_) {
    std::ranges::copy(heap_.set(heap_.find(globals, "_eager_tasks")), std::back_inserter(all));
    for (const char* name : {"_all_tasks", "_scheduled_tasks"}) {
      std::vector<std::uint64_t> references = heap_.set(heap_.attribute(heap_.find(globals, name), "data"));
      std::ranges::sort(references);  // so that each page is read once
      for (const std::uint64_t reference : references) all.push_back(heap_.field(reference, first_field));
    }
  }
  if (const auto& lists = heap_.layout.task_lists; lists.node != 0) {
    for (const std::uint64_t interpreter : interpreters_.addresses())
      add_list(interpreter + lists.of_interpreter, all);
    for (const std::uint64_t state : interpreters_.states()) add_list(state + lists.of_thread, all);
  }
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

// A frame inside `async with asyncio.timeout()` has the bound `__aexit__` among its operands. From 3.12 that of
// `wait_for` is one, and before that it awaits a future of its own.
bool Tasks::has_time_limit(TaskId task, std::span<const LiveFrame> frames) {
  constexpr std::uint64_t method_self = 24;
  const auto is_limit = [&](std::uint64_t object) {
    if (heap_.is_a(object, "method")) object = heap_.field(object, method_self);
    if (heap_.type_of(object).name != "Timeout") return false;
    const Heap::Items items = heap_.attributes(object);
    return heap_.find(items, "_task") == task && !heap_.is_a(heap_.find(items, "_timeout_handler"), "NoneType");
  };
  return std::ranges::any_of(
      frames, [&](const LiveFrame& frame) { return std::ranges::any_of(reader_.slots(frame), is_limit); });
}

// A task whose future is done waits only for its turn.
std::optional<RuntimeWait> Tasks::wait_of(TaskId task, const Reading& reading, std::span<const LiveFrame> frames) {
  const std::uint64_t future = reading.own.waiter;
  const Fields& fields = reading.of_waiter;
  if (!fields.is_pending) return std::nullopt;
  if (fields.coroutine != 0) {
    RuntimeWait wait = {RuntimeWait::Kind::result, "asyncio.Task", future};
    if (!has_time_limit(task, frames)) wait.holder_task = future;
    return wait;
  }
  if (!frames.empty() && reader_.module_of(frames[0]) == "asyncio.futures") frames = frames.subspan(1);
  if (auto wait = library_wait(reader_, frames)) return wait;
  const bool gathers = heap_.type_of(future).name == "_GatheringFuture";
  return RuntimeWait{RuntimeWait::Kind::result, gathers ? "asyncio.gather" : "asyncio.Future", future};
}

std::shared_ptr<const Frames> Tasks::share(Frames frames) {
  const auto [entry, is_new] = stacks_.try_emplace(std::move(frames));
  if (is_new) entry->second = std::make_shared<const Frames>(entry->first);
  return entry->second;
}

// From 3.12 a default name is only its number, until it is asked for.
Task Tasks::describe(std::uint64_t task, const Reading& reading) {
  const Fields& fields = reading.own;
  std::vector<LiveFrame> frames = reading.chain.frames;
  reader_.add_marks(frames);
  const std::uint64_t number = heap_.number(fields.name);
  return {.kind = Task::Kind::asyncio,
          .end = reading.chain.is_whole ? WalkEnd::root : WalkEnd::runtime_unread,
          .id = task,
          .name = number != 0 ? "Task-" + std::to_string(number) : heap_.text(fields.name),
          .state = fields.is_cancelling ? "cancelling" : "pending",
          .wait = wait_of(task, reading, frames),
          .frames = share(reader_.name(frames))};
}

// A task that moves on frees its coroutines, and another task's take their place. So readings count only if second
// ones agree with them all.
bool Tasks::read_twice(std::span<const TaskId> ids, std::vector<Reading>& readings) {
  reader_.forget_memory();
  readings.clear();
  for (const TaskId task : ids) readings.push_back(reading_of(task));
  heap_.forget_pages();
  return std::ranges::equal(ids, readings, {}, [&](TaskId task) { return reading_of(task); });
}

// Of a task that never stands still, only the outermost frame is sure to be its own.
void Tasks::add(std::span<const TaskId> ids, std::vector<Task>& tasks) {
  constexpr int most_tries = 3;
  std::vector<Reading> readings;
  bool agrees = read_twice(ids, readings);
  if (!agrees && ids.size() > 1) {
    for (const TaskId& task : ids) add({&task, 1}, tasks);
    return;
  }
  for (int tries = 1; tries < most_tries && !agrees; ++tries) agrees = read_twice(ids, readings);
  for (std::size_t index = 0; index < ids.size(); ++index) {
    Reading& reading = readings[index];
    if (!reading.own.is_pending || reading.own.coroutine == 0) continue;
    if (!agrees && !reading.chain.frames.empty()) reading.chain = {{reading.chain.frames.back()}};
    if (!agrees) reading.of_waiter = {};
    Task task = describe(ids[index], reading);
    if (!heap_.is_spent()) tasks.push_back(std::move(task));
  }
}

bool Tasks::list(std::set<TaskId> on_threads, std::vector<Task>& tasks) {
  constexpr std::size_t most_at_once = 128;  // they share pages, but each change among them costs a second try
  for (const Running& each : running()) on_threads.insert(each.id);
  std::vector<TaskId> all = registered();
  std::erase_if(all, [&](TaskId task) { return on_threads.contains(task); });
  for (std::size_t first = 0; first < all.size(); first += most_at_once) {
    if (first >= most_tasks || heap_.is_spent()) return false;
    add(std::span(all).subspan(first, std::min(all.size() - first, most_at_once)), tasks);
  }
  return !heap_.is_spent();
}

}  // namespace sampler::unwind::python
