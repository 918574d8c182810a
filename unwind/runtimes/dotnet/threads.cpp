#include "unwind/runtimes/dotnet/threads.h"

#include <fmt/core.h>

#include "unwind/runtimes/dotnet/wait_reader.h"

namespace sampler::unwind::dotnet {

bool Threads::open() {
  if (!store_) store_ = ThreadStore::open(*context_.process, Published::in(library_, major_version_));
  return store_.has_value();
}

void Threads::list_names(attach::ThreadNames& names) {
  if (!open()) return;
  for (const ManagedThread& thread : store_->list()) {
    if (std::string name = store_->name_of(thread); !name.empty()) names[thread.id] = std::move(name);
  }
}

// An object may be collected before its later events are read, so its type is remembered.
void Threads::name_locks(std::vector<LoggedEvent>& events) {
  constexpr std::size_t most_locks = 10'000;
  if (lock_types_.size() > most_locks) lock_types_.clear();
  std::optional<WaitReader> reader;
  std::set<decltype(LoggedEvent::lock)> read;
  for (LoggedEvent& logged : events) {
    if (logged.lock.first == 0 || !open() || !store_->layout().has_known_locks) continue;
    std::string& type = lock_types_[logged.lock];
    if (type.empty() && read.insert(logged.lock).second) {
      if (!reader) reader.emplace(*context_.process, *store_, objects_);
      type = reader->type_of_monitor(logged.lock.first, logged.lock.second);
    }
    logged.event.type = type;
  }
}

void Threads::read_waits(const Look& look, RuntimeThreads& threads) {
  constexpr std::size_t methods_of_a_wait = 6;
  lacks_waits_ = !open() || !store_->layout().has_known_locks;
  if (lacks_waits_) return;
  WaitReader reader(*context_.process, *store_, objects_);
  for (const SeenThread& seen : look.threads) {
    if (!seen.is_blocked) continue;
    std::vector<std::string> callers;
    for (const Frame& frame : seen.frames) {
      if (std::string name = method_at(context_.modules, frame); !name.empty()) callers.push_back(std::move(name));
      if (callers.size() == methods_of_a_wait) break;
    }
    if (auto wait = reader.wait_of(seen, callers)) threads[seen.id].wait = std::move(wait);
  }
}

void Threads::add_to(RuntimeReport& report) const {
  if (!lacks_waits_) return;
  report.problems.emplace(fmt::format("{} is a build of .NET whose locks are not known, so no holders are shown",
                                      library_.module->path()),
                          "those of .NET 6, 8, 9 and 10 are known, once the runtime has started");
}

}  // namespace sampler::unwind::dotnet
