#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "attach/target/held_reader.h"

namespace sampler::attach {

// Those of one process. The resolver's thread adds them, and the sampling thread calls them.
class HeldReaders {
 public:
  using List = std::array<std::shared_ptr<HeldReader>, 4>;

  // One more than fits is left out.
  void add(std::shared_ptr<HeldReader> reader) { replace(nullptr, std::move(reader)); }
  void remove(const HeldReader* reader) { replace(reader, nullptr); }

  List list() const {
    const std::lock_guard lock(mutex_);
    return list_;
  }

  // How often the list has changed, other than by a new reader that needs no stops.
  unsigned edition() const { return edition_; }

 private:
  void replace(const HeldReader* old, std::shared_ptr<HeldReader> reader) {
    const std::lock_guard lock(mutex_);
    if (!reader || reader->needs_stops()) ++edition_;
    const auto place = std::ranges::find(list_, old, &std::shared_ptr<HeldReader>::get);
    if (place != list_.end()) *place = std::move(reader);
  }

  mutable std::mutex mutex_;
  List list_;
  std::atomic<unsigned> edition_ = 0;
};

}  // namespace sampler::attach
