#pragma once

#include "unwind/runtimes/hotspot/chunks.h"
#include "unwind/runtimes/hotspot/paged_heap.h"
#include "unwind/runtimes/hotspot/stepper.h"
#include "unwind/runtimes/hotspot/wait_reader.h"

namespace sampler::unwind::hotspot {

// Gathers the virtual threads that are on no carrier. There may be too many to read between two collections, so
// each try keeps what it has finished.
class TaskReader {
 public:
  struct Found {
    Task task;
    std::optional<std::uint64_t> epoch;
    bool lacks_search = false;  // for its holder
  };

  TaskReader(const RuntimeContext& context, Stepper& stepper, Heap& heap, const LockLayout& layout)
      : context_(context), stepper_(stepper), heap_(heap), layout_(layout) {}

  // Each of these is one try, which goes on until a collection comes.
  void read_more();
  void search_for_holders();

  bool has_all() const { return shares_.empty(); }
  bool lacks_holders() const { return std::ranges::any_of(found_, &Found::lacks_search); }
  std::vector<Found>& found() { return found_; }

 private:
  // What is good until the next collection.
  struct Try {
    Try(Heap& heap, const LockLayout& layout, Holders::Search search)
        : paged(heap), waits(paged.view(), layout, search), chunks(Chunks::find(paged.view())) {}

    PagedHeap paged;
    WaitReader waits;
    std::optional<Chunks> chunks;
  };
  // What changes if a thread runs.
  struct Place {
    std::optional<Unmounted> state;
    std::optional<std::size_t> size;
    std::size_t hash = 0;  // of its frozen frames

    bool operator==(const Place&) const = default;
  };
  struct Stack {
    std::shared_ptr<const Frames> frames;
    Calls calls;
  };

  Place place_of(const Object& thread, Try& now);
  std::optional<Found> describe(const Object& thread, const Place& place, Try& now);
  std::optional<Found> read_alone(std::uint64_t address, Try& now);
  std::vector<Found> read_batch(std::span<const VirtualThread> threads, Try& now);
  bool read_share(Share share, Try& now, const std::function<bool(TaskId)>& is_wanted);

  const RuntimeContext& context_;
  Stepper& stepper_;
  Heap& heap_;
  const LockLayout& layout_;
  std::vector<Share> shares_ = {Share()};  // that are still to be read
  std::vector<Found> found_;
  std::unordered_map<TaskId, std::size_t> indexes_;  // into that
  std::map<Frames, Stack> stacks_;
  std::vector<std::uint64_t> room_;
};

}  // namespace sampler::unwind::hotspot
