#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "cli/dump/dump.h"

namespace sampler::cli {

std::vector<Deadlock> find_deadlocks(const std::vector<DumpedThread>& threads) {
  std::unordered_map<attach::ThreadId, const DumpedThread*> by_id;
  for (const DumpedThread& thread : threads) by_id[thread.label.thread_id] = &thread;
  const auto awaited_by = [&](const DumpedThread& thread) {
    const auto holder =
        thread.wait && thread.wait->holder_thread ? by_id.find(*thread.wait->holder_thread) : by_id.end();
    return holder != by_id.end() ? holder->second : nullptr;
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
