#pragma once

#include "unwind/runtimes/hotspot/heap.h"

namespace sampler::unwind::hotspot {

// A view of a heap for reading many objects in the order of their addresses: a page costs hardly more to read than
// a word. Soon after a collection all of it seems unreadable, which ends a search that has become useless.
class PagedHeap final : private attach::Process {
 public:
  explicit PagedHeap(Heap& source) : source_(source), epoch_(source.references().epoch()), view_(*this, source) {}

  Heap& view() { return view_; }

  // What follows is read afresh.
  void forget_pages() {
    for (Page& page : pages_) page.size.reset();
  }

  // Whether no collection has moved objects since it was made.
  bool is_steady() const { return is_steady_ = is_steady_ && source_.references().epoch() == epoch_; }

 private:
  struct Page {
    std::uint64_t address = 0;
    std::optional<std::size_t> size;
    std::array<std::uint8_t, 4096> bytes{};
  };

  attach::Bytes rest_of_page(std::uint64_t address) const;

  std::size_t read_memory(std::uint64_t address, std::span<std::uint8_t> into) const override;
  attach::ProcessId id() const override { return source_.process().id(); }
  attach::FileBytes open_mapped_file(const attach::Region& /*region*/) const override { return {}; }
  attach::FileBytes open_own_file(const std::string& /*path*/) const override { return {}; }
  std::optional<std::string> describe_socket(const std::string& /*descriptor*/) const override { return {}; }

  const Heap& source_;
  std::optional<std::uint64_t> epoch_;
  Heap view_;
  mutable std::vector<Page> pages_ = std::vector<Page>(127);  // a prime, as the collector's regions are aligned
  mutable std::uint64_t fetches_ = 0;
  mutable bool is_steady_ = true;
};

}  // namespace sampler::unwind::hotspot
