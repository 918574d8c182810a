#include "cli/dump/second_look.h"

#include <algorithm>
#include <thread>

#include "cli/dump/holders.h"

namespace sampler::cli {
namespace {

constexpr std::chrono::milliseconds time_between_looks{50};
// A wait with a time limit wakes now and then, and the thread may then queue for a core.
constexpr int most_tries = 50;
constexpr std::chrono::milliseconds time_between_tries{1};
// One reading is proof if no thread of the cycle ran during it. Else it may be made of different moments.
constexpr int readings_without_proof = 5;

bool is_same_hold(const std::optional<DumpedWait>& first, const std::optional<DumpedWait>& second) {
  const auto key = [](const DumpedWait& wait) {
    return std::tie(wait.address, wait.holder_thread, wait.holder_process, wait.holder_task);
  };
  return first && second && key(*first) == key(*second);
}

std::vector<Waiters> confirm(std::vector<Waiters> cycles, ProcessLooks& looks) {
  std::vector<Waiters> confirmed;
  std::map<const Waiter*, int> agreements;  // by a cycle's first member
  for (int tries = 0; tries < most_tries && !cycles.empty(); ++tries) {
    if (tries > 0) std::this_thread::sleep_for(time_between_tries);
    std::map<attach::ProcessId, Waiters> members;
    for (const Waiters& cycle : cycles) {
      for (const Waiter* waiter : cycle) members[waiter->process_id].push_back(waiter);
    }
    std::map<const Waiter*, ProcessLook::Reading> readings;
    for (const auto& [process, waiters] : members) readings.merge(looks.at(process).read_again(waiters));

    const auto was_read = [&](const Waiter* waiter) { return readings.contains(waiter); };
    const auto stood_still = [&](const Waiter* waiter) { return readings.at(waiter).stood_still; };
    const auto differs = [&](const Waiter* waiter) {
      return was_read(waiter) && !is_same_hold(waiter->wait, readings.at(waiter).wait);
    };
    std::erase_if(cycles, [&](const Waiters& cycle) {
      if (std::ranges::any_of(cycle, differs)) return true;
      if (!std::ranges::all_of(cycle, was_read)) return false;
      if (!std::ranges::all_of(cycle, stood_still) && ++agreements[cycle.front()] < readings_without_proof)
        return false;
      confirmed.push_back(cycle);
      return true;
    });
  }
  return confirmed;
}

using Timeslices = std::map<DumpedThread*, std::uint64_t>;

// Of those that are blocked where they were.
Timeslices count_timeslices(std::vector<DumpedThread*> threads, ProcessLooks& looks) {
  Timeslices counts;
  for (int tries = 0; tries < 5 && !threads.empty(); ++tries) {
    if (tries > 0) std::this_thread::sleep_for(time_between_tries);
    std::erase_if(threads, [&](DumpedThread* thread) {
      const auto standstill = looks.at(thread->process_id).look_again(*thread);
      if (standstill) counts[thread] = standstill->timeslices;
      return standstill.has_value();
    });
  }
  return counts;
}

std::vector<DumpedThread*> suspect_threads(Dump& dump) {
  std::vector<DumpedThread*> suspects;
  for (DumpedThread& thread : dump.threads) {
    const bool may_hold_up_others = dump.kind_of_wait(thread) != output::WaitKind::unknown ||
                                    dump.meaning_of(thread).job != output::Job::none || thread.task;
    if (thread.is_blocked() && (!dump.is_idle(thread) || thread.task) && may_hold_up_others)
      suspects.push_back(&thread);
  }
  return suspects;
}

// All tasks must be read to find one again, so a crowd, which is a finding anyway, is left out.
std::map<attach::ProcessId, Waiters> suspect_tasks(const Dump& dump) {
  std::map<std::pair<attach::ProcessId, std::uint64_t>, Waiters> by_lock;
  for (const DumpedTask& task : dump.tasks) {
    if (task.wait && task.wait->kind == DumpedWait::Kind::lock && task.wait->address)
      by_lock[{task.process_id, *task.wait->address}].push_back(&task);
  }
  std::map<attach::ProcessId, Waiters> suspects;
  for (const auto& [lock, tasks] : by_lock) {
    if (tasks.size() < many_waiters) std::ranges::copy(tasks, std::back_inserter(suspects[lock.first]));
  }
  return suspects;
}

}  // namespace

void take_second_look(Dump& dump, ProcessLooks& looks) {
  std::vector<Waiters> cycles = Holders(dump).cycles();
  const std::vector<DumpedThread*> threads = suspect_threads(dump);
  const std::map<attach::ProcessId, Waiters> tasks = suspect_tasks(dump);
  const Timeslices before = count_timeslices(threads, looks);
  if (cycles.empty() && before.empty() && tasks.empty()) return;
  std::this_thread::sleep_for(time_between_looks);

  // A thread that comes back to the same call is not stuck. But waits may time out, and the GIL's does so often.
  for (const auto& [thread, count] : count_timeslices(threads, looks)) {
    const bool is_for_gil = thread->wait && thread->wait->is_for_gil();
    thread->has_stayed = before.contains(thread) && (count - before.at(thread) <= 1 || is_for_gil);
  }
  dump.deadlocks = confirm(std::move(cycles), looks);
  std::map<const Waiter*, ProcessLook::Reading> readings;
  for (const auto& [process, waiters] : tasks) readings.merge(looks.at(process).read_again(waiters));
  for (DumpedTask& task : dump.tasks)
    task.has_stayed = readings.contains(&task) && is_same_hold(task.wait, readings.at(&task).wait);
}

}  // namespace sampler::cli
