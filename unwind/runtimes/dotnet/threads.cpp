#include "unwind/runtimes/dotnet/threads.h"

#include <fmt/core.h>

#include "symbols/clr/precompiled_module.h"
#include "unwind/runtimes/dotnet/wait_reader.h"

namespace sampler::unwind::dotnet {

bool Threads::open() {
  if (!store_) store_ = ThreadStore::open(*context_.process, Published::in(library_));
  return store_.has_value();
}

void Threads::list_names(attach::ThreadNames& names) {
  if (!open()) return;
  for (const ManagedThread& thread : store_->list()) {
    if (std::string name = store_->name_of(thread); !name.empty()) names[thread.id] = std::move(name);
  }
}

// Empty unless it is a managed method.
std::string Threads::method_at(const Frame& frame) const {
  if (frame.code == symbols::jit_code)
    return context_.modules.jit().method_at(frame.offset).frames.back().system_name;
  const auto* module = dynamic_cast<const symbols::PrecompiledModule*>(&context_.modules[frame.code]);
  const auto function = module != nullptr ? module->index_at(frame.offset) : std::nullopt;
  const auto method = function ? module->methods().method_of(*function) : std::nullopt;
  return method ? fmt::format("{}::{}", method->type, method->name) : "";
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
      if (std::string name = method_at(frame); !name.empty()) callers.push_back(std::move(name));
      if (callers.size() == methods_of_a_wait) break;
    }
    if (auto wait = reader.wait_of(seen, callers)) threads[seen.id].wait = std::move(wait);
  }
}

void Threads::add_to(RuntimeReport& report) const {
  if (!lacks_waits_) return;
  report.problems.emplace(fmt::format("{} is a build of .NET whose locks are not known, so no holders are shown",
                                      library_.module->path()),
                          "those of .NET 8 and 10 are known, once the runtime has started");
}

}  // namespace sampler::unwind::dotnet
