#include "cli/dump/holders.h"

#include <algorithm>
#include <unordered_set>

namespace sampler::cli {

Holders::Holders(const Dump& dump) : held_up_(dump.waiters()) {
  std::erase_if(held_up_, [](const Waiter* waiter) { return !waiter->wait || !waiter->wait->has_holder(); });
  for (const DumpedThread& thread : dump.threads) {
    threads_[thread.label.thread_id] = &thread;
    if (thread.task) tasks_[{thread.process_id, *thread.task}] = &thread;
    // A file lock is held by a process. Only if that has a single thread is it known which one must act.
    const auto [entry, is_first] = only_threads_.try_emplace(thread.process_id, &thread);
    if (!is_first) entry->second = nullptr;
  }
  if (held_up_.empty()) return;
  for (const DumpedTask& task : dump.tasks) tasks_.try_emplace({task.process_id, task.id}, &task);
}

const Waiter* Holders::awaited_by(const Waiter& waiter) const {
  const auto find = [](const auto& map, const auto& key) { return map.contains(key) ? map.at(key) : nullptr; };
  if (!waiter.wait) return nullptr;
  const DumpedWait& wait = *waiter.wait;
  if (wait.holder_thread) return find(threads_, *wait.holder_thread);
  if (wait.holder_task) return find(tasks_, std::pair(waiter.process_id, *wait.holder_task));
  return wait.holder_process ? find(only_threads_, *wait.holder_process) : nullptr;
}

std::vector<Waiters> Holders::cycles() const {
  std::vector<Waiters> cycles;
  std::unordered_set<const Waiter*> seen;
  for (const Waiter* waiter : held_up_) {
    Waiters chain;
    for (; waiter != nullptr && seen.insert(waiter).second; waiter = awaited_by(*waiter)) chain.push_back(waiter);
    // Those before the cycle are only its victims.
    chain.erase(chain.begin(), std::ranges::find(chain, waiter));
    if (!chain.empty()) cycles.push_back(std::move(chain));
  }
  return cycles;
}

}  // namespace sampler::cli
