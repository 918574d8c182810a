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

}  // namespace

void take_second_look(Dump& dump, ProcessLooks& looks, attach::Time first_look) {
  std::vector<Waiters> cycles = Holders(dump).cycles();
  std::vector<DumpedThread*> suspects;
  for (DumpedThread& thread : dump.threads) {
    const bool may_hold_up_others = dump.kind_of_wait(thread) != output::WaitKind::unknown ||
                                    dump.meaning_of(thread).job != output::Job::none || thread.task;
    if (thread.is_blocked() && (!dump.is_idle(thread) || thread.task) && may_hold_up_others)
      suspects.push_back(&thread);
  }
  if (cycles.empty() && suspects.empty()) return;
  std::this_thread::sleep_for(first_look + time_between_looks - attach::Clock::now());
  dump.deadlocks = confirm(std::move(cycles), looks);
  for (int tries = 0; tries < 5 && !suspects.empty(); ++tries) {
    if (tries > 0) std::this_thread::sleep_for(time_between_tries);
    std::erase_if(suspects, [&](DumpedThread* thread) {
      return thread->has_stayed = looks.at(thread->process_id).is_where_it_was(*thread);
    });
  }
}

}  // namespace sampler::cli
