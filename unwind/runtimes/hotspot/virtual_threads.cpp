#include "unwind/runtimes/hotspot/virtual_threads.h"

#include <unordered_set>

#include "unwind/runtimes/hotspot/paged_heap.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {
namespace {

class ContainerSearch {
 public:
  explicit ContainerSearch(Heap& heap) : heap_(heap) {}

  std::vector<VirtualThread> run(std::span<const JavaThread> platform_threads, Share share) {
    const auto set_in = [&](const std::string& type, std::string_view name) {
      return heap_.static_field(heap_.classes().internal("jdk.internal.vm.ThreadContainers" + type), name);
    };
    add_threads(set_in("$RootContainer$TrackingRootContainer", "VTHREADS"), share);
    for (const std::uint64_t reference : keys_of(set_in("", "CONTAINER_REGISTRY"), {})) {
      const Object container = heap_.field(heap_.at(reference), "referent");
      for (const char* name : {"threads", "virtualThreads"}) add_threads(heap_.field(container, name), share);
    }
    // A `StructuredTaskScope` is known only to the thread that has opened it.
    if (heap_.classes().internal("jdk.internal.vm.StackableScope") == nullptr) return std::move(threads_);
    for (const JavaThread& thread : platform_threads) add_scopes(thread.object, share);
    // No other share leads to these.
    for (std::size_t done = 0; done < with_scopes_.size();) add_scopes(heap_.at(with_scopes_[done++]), {});
    return std::move(threads_);
  }

 private:
  static constexpr std::size_t most_objects = 1U << 23;

  // Null if it has been seen, so that no list can go round.
  Object visit(std::uint64_t address) {
    return address != 0 && seen_.size() < most_objects && seen_.insert(address).second ? heap_.at(address)
                                                                                       : Object();
  }

  // Of a `ConcurrentHashMap.newKeySet()`. While it grows, a part of its keys is in the next table. A bin that has
  // become a tree still lists its nodes.
  std::vector<std::uint64_t> keys_of(const Object& set, Share share) {
    const Object map = heap_.field(set, "map");
    std::vector<std::uint64_t> keys;
    for (const char* table : {"table", "nextTable"}) {
      std::vector<std::uint64_t> nodes = heap_.items_of(visit(heap_.address_in(map, table)), bins_left_, share);
      bins_left_ -= std::min(nodes.size(), bins_left_);
      // All bins advance together, so that each step reads a page only once.
      while (!nodes.empty()) {
        std::ranges::sort(nodes);
        for (std::uint64_t& address : nodes) {
          const Object node = visit(address);
          if (const std::uint64_t key = heap_.address_in(node, "key")) keys.push_back(key);
          address = heap_.address_in(node, node.offset_of("first") != 0 ? "first" : "next");
        }
        std::erase(nodes, 0U);
      }
    }
    std::ranges::sort(keys);
    return keys;
  }

  void add_threads(const Object& set, Share share) {
    for (const std::uint64_t key : keys_of(set, share)) {
      const Object thread = visit(key);
      if (!is_virtual(thread)) continue;
      threads_.push_back({key, java_id_of(heap_, thread)});
      if (heap_.address_in(thread, "headStackableScopes") != 0) with_scopes_.push_back(key);
    }
  }

  void add_scopes(const Object& thread, Share share) {
    for (Object scope = visit(heap_.address_in(thread, "headStackableScopes")); scope;
         scope = visit(heap_.address_in(scope, "previous")))
      add_threads(heap_.field(heap_.field(scope, "flock"), "threads"), share);
  }

  Heap& heap_;
  std::unordered_set<std::uint64_t> seen_;
  std::size_t bins_left_ = most_objects;
  std::vector<VirtualThread> threads_;
  std::vector<std::uint64_t> with_scopes_;
};

}  // namespace

// That class is initialised when the first one is made.
bool has_virtual_threads(Heap& heap) {
  return bool{heap.static_field(heap.classes().well_known("java.lang.VirtualThread"), "VTHREAD_SCOPE")};
}

std::vector<VirtualThread> list_virtual_threads(Heap& heap, std::span<const JavaThread> platform_threads,
                                                Share share) {
  if (!has_virtual_threads(heap)) return {};
  PagedHeap paged(heap);
  std::vector<VirtualThread> threads = ContainerSearch(paged.view()).run(platform_threads, share);
  std::ranges::sort(threads, {}, &VirtualThread::address);
  return threads;
}

VirtualStates::VirtualStates(Heap& heap) : heap_(heap) {
  const Class* type = heap.classes().well_known("java.lang.VirtualThread");
  const auto constant = [&](std::string_view name) {
    const std::uint64_t address = heap.address_of_static(type, name);
    return address != 0 ? heap.process().read_value<std::uint32_t>(address) : std::nullopt;
  };
  const auto add = [&](Unmounted meaning, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      if (const auto state = constant(name)) states_.emplace(*state, meaning);
    }
  };
  add(Unmounted::runnable, {"STARTED", "RUNNABLE", "UNPARKED", "YIELDED", "UNBLOCKED"});
  add(Unmounted::parked, {"PARKED"});
  add(Unmounted::timed_parked, {"TIMED_PARKED"});
  add(Unmounted::blocked, {"BLOCKED"});
  add(Unmounted::waiting, {"WAIT"});
  add(Unmounted::timed_waiting, {"TIMED_WAIT"});
  ended_ = constant("TERMINATED");
}

std::optional<Unmounted> VirtualStates::of(const Object& thread) const {
  constexpr std::uint32_t is_suspended = 256;
  const auto found = states_.find(heap_.value<std::uint32_t>(thread, "state") & ~is_suspended);
  return found != states_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace sampler::unwind::hotspot
