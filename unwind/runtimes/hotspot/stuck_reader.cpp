#include "unwind/runtimes/hotspot/stuck_reader.h"

#include "unwind/runtimes/hotspot/task_reader.h"

namespace sampler::unwind::hotspot {

// A search of many virtual threads may never fit between two collections, and must not cost the other waits.
StuckReader::Outcome StuckReader::read_waits(std::span<const SeenThread> seen, RuntimeThreads& threads) {
  struct Reading {
    RuntimeThreads threads;
    std::optional<std::uint64_t> epoch;
    bool lacks_search = false;
  };
  std::unordered_map<attach::ThreadId, Calls> calls;
  for (const SeenThread& thread : seen) calls.emplace(thread.id, Calls(context_, thread.frames));
  bool has_named_thread = false;
  const auto read = [&](Holders::Search search) {
    Reading reading;
    const bool is_steady = heap_.read_steadily(patience_, [&] {
      reading = {{}, heap_.references().epoch()};
      WaitReader waits(heap_, layout_, search);
      for (const JavaThread& thread : waits.holders().threads()) {
        if (!thread.object) continue;
        has_named_thread = has_named_thread || !name_of(heap_, thread.object).empty();
        reading.threads[thread.id] = waits.of_platform(thread, calls[thread.id]);
      }
      reading.lacks_search = waits.holders().take_lack();
    });
    return is_steady ? std::optional(std::move(reading)) : std::nullopt;
  };
  heap_.classes().forget();
  std::optional<Reading> found = read(Holders::Search::none);
  if (!found) return Outcome::lacks_locks;
  if (!has_named_thread) return Outcome::unknown_layout;
  if (auto whole = found->lacks_search ? read(Holders::Search::all) : std::nullopt) found = std::move(whole);
  for (auto& [id, thread] : found->threads) {
    of_threads_.keep(static_cast<std::uint64_t>(id), found->epoch, thread.wait);
    if (thread.wait || thread.task) threads[id] = std::move(thread);
  }
  return found->lacks_search ? Outcome::lacks_holders : Outcome::read;
}

StuckReader::Outcome StuckReader::read_tasks(std::vector<Task>& tasks) {
  heap_.classes().forget();
  if (heap_.classes().well_known("java.lang.VirtualThread") == nullptr) return Outcome::read;
  if (!Chunks::find(heap_)) return Outcome::unknown_layout;
  stepper_.start_round();
  TaskReader reader(context_, stepper_, heap_, layout_);
  heap_.read_steadily(4 * patience_, [&] { reader.read_more(); });
  const bool has_holders =
      !reader.lacks_holders() || heap_.read_steadily(patience_, [&] { reader.search_for_holders(); });
  for (TaskReader::Found& found : reader.found()) {
    of_tasks_.keep(found.task.id, found.epoch, found.task.wait);
    tasks.push_back(std::move(found.task));
  }
  return !reader.has_all() ? Outcome::lacks_tasks : has_holders ? Outcome::read : Outcome::lacks_holders;
}

}  // namespace sampler::unwind::hotspot
