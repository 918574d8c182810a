#include "unwind/runtimes/hotspot/stuck_reader.h"

#include <unordered_set>

namespace sampler::unwind::hotspot {
namespace {

// As `Thread.getState` has it.
const char* state_name_of(Unmounted state) {
  switch (state) {
    case Unmounted::runnable: return "RUNNABLE";
    case Unmounted::blocked: return "BLOCKED";
    case Unmounted::parked:
    case Unmounted::waiting: return "WAITING";
    case Unmounted::timed_parked:
    case Unmounted::timed_waiting: break;
  }
  return "TIMED_WAITING";
}

}  // namespace

StuckReader::Outcome StuckReader::read_waits(std::span<const SeenThread> seen, RuntimeThreads& threads) {
  std::unordered_map<attach::ThreadId, Calls> calls;
  for (const SeenThread& thread : seen) calls.emplace(thread.id, Calls(context_, thread.frames));
  RuntimeThreads found;
  std::optional<std::uint64_t> epoch;
  bool has_named_thread = false;
  heap_.classes().forget();
  const bool is_steady = heap_.read_steadily(patience_, [&] {
    found.clear();
    epoch = heap_.references().epoch();
    WaitReader waits(heap_, layout_);
    for (const JavaThread& thread : waits.holders().threads()) {
      if (!thread.object) continue;
      has_named_thread = has_named_thread || !name_of(heap_, thread.object).empty();
      found[thread.id] = waits.of_platform(thread, calls[thread.id]);
    }
  });
  if (!is_steady) return Outcome::always_collecting;
  if (!has_named_thread) return Outcome::unknown_layout;
  for (auto& [id, thread] : found) {
    of_threads_.keep(static_cast<std::uint64_t>(id), epoch, thread.wait);
    if (thread.wait || thread.task) threads[id] = std::move(thread);
  }
  return Outcome::read;
}

// None unless it is on no carrier, before and after.
std::optional<Task> StuckReader::read_task(const Object& thread, WaitReader& waits, const Chunks& chunks) {
  const VirtualStates& states = waits.holders().states();
  const auto state = is_virtual(thread) ? states.of(thread) : std::nullopt;
  if (!state) return std::nullopt;
  const std::span<std::uint64_t> first = std::span(room_).first(room_.size() / 2);
  const std::span<std::uint64_t> second = std::span(room_).subspan(first.size());
  const auto size = chunks.copy(thread.address, first);
  Frames frames;
  // One that has not run yet has no frames.
  const bool is_whole =
      size && (*size == 0 || stepper_.add_frozen(first.first(*size), attach::Time::max(), frames));
  const auto [entry, is_new] = stacks_.try_emplace(frames);
  if (is_new) entry->second = {std::make_shared<const Frames>(frames), Calls(context_, frames)};
  Task task = {Task::Kind::virtual_thread,
               entry->second.calls.has("sun.nio.ch.Poller.subPollerLoop"),
               is_whole ? WalkEnd::root : WalkEnd::runtime_unread,
               java_id_of(heap_, thread),
               name_of(heap_, thread),
               state_name_of(*state),
               waits.of_unmounted(thread, *state, entry->second.calls),
               entry->second.frames};
  // It may have run and come back to the same state.
  const bool is_same = states.of(heap_.at(thread.address)) == state &&
                       chunks.copy(thread.address, second) == size &&
                       std::ranges::equal(first.first(size.value_or(0)), second.first(size.value_or(0)));
  return is_same ? std::optional(std::move(task)) : std::nullopt;
}

// There may be too many to read between two collections, so each try keeps the batches that it has finished.
StuckReader::Outcome StuckReader::read_tasks(std::vector<Task>& tasks) {
  constexpr std::size_t batch_size = 256;
  constexpr int most_tries = 3;  // for one thread
  heap_.classes().forget();
  if (heap_.classes().well_known("java.lang.VirtualThread") == nullptr) return Outcome::read;
  const auto chunks = Chunks::find(heap_);
  if (!chunks) return Outcome::unknown_layout;
  stepper_.start_round();
  stacks_.clear();
  std::unordered_set<TaskId> done;
  const bool is_steady = heap_.read_steadily(4 * patience_, [&] {
    const auto epoch = heap_.references().epoch();
    WaitReader waits(heap_, layout_);
    std::span<const std::uint64_t> rest = waits.holders().virtual_threads();
    if (!rest.empty()) room_.resize(2 * attach::CaptureReader::most_words);
    while (!rest.empty()) {
      std::vector<Task> batch;
      for (; !rest.empty() && batch.size() < batch_size; rest = rest.subspan(1)) {
        std::optional<Task> task;
        for (int tries = 0; !task && tries < most_tries; ++tries) {
          const Object thread = heap_.at(rest.front());
          if (done.contains(java_id_of(heap_, thread))) break;
          task = read_task(thread, waits, *chunks);
        }
        if (task) batch.push_back(std::move(*task));
      }
      if (heap_.references().epoch() != epoch) return;
      for (Task& task : batch) {
        of_tasks_.keep(task.id, epoch, task.wait);
        if (done.insert(task.id).second) tasks.push_back(std::move(task));
      }
    }
  });
  return is_steady ? Outcome::read : Outcome::always_collecting;
}

}  // namespace sampler::unwind::hotspot
