#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "cli/dump/dump.h"

namespace sampler::cli {

std::vector<Deadlock> find_deadlocks(const std::vector<DumpedThread>& threads) {
  std::unordered_map<attach::ThreadId, const DumpedThread*> by_id;
  for (const DumpedThread& thread : threads) by_id[thread.label.thread_id] = &thread;
  // A file lock is held by a process. Only if that has a single thread is it known which one must act.
  std::unordered_map<attach::ProcessId, const DumpedThread*> only_thread;
  for (const DumpedThread& thread : threads) {
    const auto [entry, is_first] = only_thread.try_emplace(thread.label.process_id, &thread);
    if (!is_first) entry->second = nullptr;
  }
  const auto awaited_by = [&](const DumpedThread& thread) -> const DumpedThread* {
    if (thread.wait && thread.wait->holder_thread) return by_id[*thread.wait->holder_thread];
    return thread.wait && thread.wait->holder_process ? only_thread[*thread.wait->holder_process] : nullptr;
  };

  std::vector<Deadlock> deadlocks;
  std::unordered_set<const DumpedThread*> seen;
  for (const DumpedThread& first : threads) {
    Deadlock chain;
    const DumpedThread* thread = &first;
    for (; thread != nullptr && seen.insert(thread).second; thread = awaited_by(*thread)) chain.push_back(thread);
    // Those before the cycle are only its victims.
    chain.erase(chain.begin(), std::ranges::find(chain, thread));
    if (!chain.empty()) deadlocks.push_back(std::move(chain));
  }
  return deadlocks;
}

}  // namespace sampler::cli
