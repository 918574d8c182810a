#include "cli/dump/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "cli/dump/holders.h"
#include "cli/dump/phrases.h"
#include "cli/units.h"

namespace sampler::cli {
namespace {

using output::WaitKind;

constexpr std::size_t many_workers = 4;
constexpr std::size_t many_tasks = 20;
// A library may keep one for each open connection.
constexpr std::size_t many_tasks_of_library = 500;

bool has_stayed(const Waiter* waiter) { return waiter->has_stayed; }
bool is_named(const Waiter& waiter) { return waiter.wait && waiter.wait->kind; }
bool is_for_gil(const Waiter& waiter) { return waiter.wait && waiter.wait->is_for_gil(); }
std::string_view verb_for(const Waiters& waiters) { return waiters.size() == 1 ? "waits" : "wait"; }

// The largest first.
template <typename Key>
std::vector<Waiters> largest_groups(const Waiters& waiters, const Key& key_of) {
  std::map<decltype(key_of(*waiters.front())), std::size_t> indexes;
  std::vector<Waiters> groups;
  for (const Waiter* waiter : waiters) {
    const auto [entry, is_new] = indexes.try_emplace(key_of(*waiter), groups.size());
    (is_new ? groups.emplace_back() : groups[entry->second]).push_back(waiter);
  }
  std::stable_sort(groups.begin(), groups.end(),
                   [](const Waiters& a, const Waiters& b) { return a.size() > b.size(); });
  return groups;
}

class Finder {
 public:
  explicit Finder(const Dump& dump) : dump_(dump), holders_(dump), places_(dump.profile.stacks.size()) {}

  std::vector<Finding> find_all() {
    find_stopped();
    for (const Waiters& cycle : dump_.deadlocks) add_deadlock(cycle);
    find_blocked_loops();
    find_starved_pools();
    find_contended_locks();
    find_awaited_peers();
    find_blocked_pools();
    find_piled_tasks();
    return std::move(findings_);
  }

 private:
  void find_stopped() {
    const Waiters stopped = unexplained([](const Waiter& waiter) {
      return waiter.as_thread() != nullptr && waiter.as_thread()->state == attach::ThreadState::stopped;
    });
    if (stopped.empty()) return;
    add(Finding::Kind::stopped, stopped,
        fmt::format("Stopped: a signal or a debugger holds {}", subject_of(stopped, dump_)));
  }

  void add_deadlock(const Waiters& cycle) {
    deadlocked_.insert(cycle.begin(), cycle.end());
    Finding& finding = add(Finding::Kind::deadlock, cycle, "Deadlock:");
    for (const Waiter* waiter : cycle) {
      finding.lines.push_back(fmt::format("  {} waits for {}", title_of(*waiter, dump_), object_of(*waiter)));
      finding.lines.push_back("    in " + place(*waiter));
    }
  }

  // Waits for the collector and for the GIL are brief, and not the handler's doing.
  void find_blocked_loops() {
    const auto is_blocked_loop = [&](const Waiter& waiter) {
      const DumpedThread* thread = waiter.as_thread();
      if (thread == nullptr || !thread->is_blocked()) return false;
      const bool runs_asyncio_task = thread->task && thread->runtime.holds_gil.has_value();
      const WaitKind kind = dump_.kind_of_wait(waiter);
      if (dump_.meaning_of(waiter).job != output::Job::of_event_loop && !runs_asyncio_task) return false;
      if (kind == WaitKind::gil || is_for_gil(waiter)) return false;
      return thread->has_stayed || kind == WaitKind::timer || kind == WaitKind::peer || kind == WaitKind::disk;
    };
    for (const Waiters& loops : by_place(unexplained(is_blocked_loop))) {
      Finding& finding = add(Finding::Kind::blocked_loop, loops,
                             fmt::format("Blocked event loop: {} can serve nothing else until this call returns",
                                         subject_of(loops, dump_)));
      finding.lines.push_back("  " + state_of({loops.front()}));
      finding.lines.push_back("    in " + place(*loops.front()));
    }
  }

  // Threads of one pool have one name but for its last number.
  std::vector<Waiters> pools() const {
    Waiters workers;
    for (const DumpedThread& thread : dump_.threads) {
      if (dump_.meaning_of(thread).is_in_pool) workers.push_back(&thread);
    }
    const auto pool_of = [](const Waiter& worker) {
      return std::pair(worker.process_id, worker.name.substr(0, worker.name.find_last_not_of("0123456789") + 1));
    };
    return largest_groups(workers, pool_of);
  }

  // A pool that grows may have a newcomer at work.
  static bool hold_up(const Waiters& workers, const Waiters& pool) {
    return 4 * workers.size() >= 3 * pool.size() && std::ranges::any_of(workers, has_stayed);
  }

  void find_blocked_pools() {
    for (const Waiters& pool : pools()) {
      Waiters blocked = pool;
      std::erase_if(blocked, [&](const Waiter* worker) {
        return !worker->as_thread()->is_blocked() || dump_.meaning_of(*worker).job == output::Job::none ||
               is_for_gil(*worker) || explained_.contains(worker);
      });
      if (blocked.size() < many_workers || !hold_up(blocked, pool)) continue;
      add_places(add(Finding::Kind::blocked_pool, blocked,
                     fmt::format("Blocked thread pool: {} of {} workers like {} wait in the middle of a job",
                                 blocked.size(), pool.size(), title_of(*blocked.front(), dump_))));
      findings_.back().lines.insert(findings_.back().lines.begin() + 1, "  " + state_of(by_place(blocked).front()));
    }
  }

  void find_starved_pools() {
    for (const Waiters& pool : pools()) {
      Waiters waiting = pool;
      std::erase_if(waiting, [&](const Waiter* worker) { return !awaits_task(*worker); });
      if (waiting.size() < 2 || !hold_up(waiting, pool)) continue;
      add_places(add(Finding::Kind::starved_pool, waiting,
                     fmt::format("Starved thread pool: {} of {} workers like {} wait for a task to end",
                                 waiting.size(), pool.size(), title_of(*waiting.front(), dump_))));
    }
  }

  // The result of a child process comes through another call, and needs no worker.
  bool awaits_task(const Waiter& worker) const {
    return dump_.kind_of_wait(worker) == WaitKind::result &&
           (!worker.wait || worker.wait->call.starts_with("futex") || worker.wait->call == "restart_syscall");
  }

  // A lock with no holder and few waiters says little alone, so those at one place go together.
  void find_contended_locks() {
    const Waiters all =
        unexplained([&](const Waiter& waiter) { return dump_.kind_of_wait(waiter) == WaitKind::lock; });
    const auto lock_of = [](const Waiter& waiter) {
      const DumpedWait wait = waiter.wait.value_or(DumpedWait());
      return std::tuple(wait.holder_process.value_or(waiter.process_id), wait.holder_thread, wait.holder_task,
                        wait.address.value_or(wait.has_holder() ? 0 : waiter.id));
    };
    std::vector<Waiters> locks;
    Waiters scattered;
    for (Waiters& waiters : largest_groups(all, lock_of)) {
      if (waiters.size() >= many_waiters || has_holder(waiters)) {
        locks.push_back(std::move(waiters));
      } else {
        scattered.insert(scattered.end(), waiters.begin(), waiters.end());
      }
    }
    const auto place_of_named = [&](const Waiter& waiter) {
      const auto& own = dump_.meaning_of(waiter).own;
      return !is_named(waiter) ? std::string() : own ? describe(*own) : place(waiter);
    };
    for (Waiters& waiters : largest_groups(scattered, place_of_named)) locks.push_back(std::move(waiters));
    for (const Waiters& waiters : locks) {
      // Threads that compute take turns at the GIL, and are found at the same place each time.
      const Waiter* holder = holders_.awaited_by(*waiters.front());
      const bool is_passed_round = is_for_gil(*waiters.front()) && (holder == nullptr || !has_stayed(holder));
      // A lock that only the frames tell of may be one that a runtime takes for a moment.
      const bool is_crowded = waiters.size() >= many_waiters && is_named(*waiters.front());
      if (is_crowded || (!is_passed_round && std::ranges::any_of(waiters, has_stayed))) add_lock(waiters);
    }
  }

  static bool has_holder(const Waiters& waiters) {
    return waiters.front()->wait && waiters.front()->wait->has_holder();
  }

  void add_lock(const Waiters& waiters) {
    const Waiter& first = *waiters.front();
    Finding& finding = add(Finding::Kind::contended_lock, waiters,
                           fmt::format("Lock: {} {} for {}{}", subject_of(waiters, dump_), verb_for(waiters),
                                       is_named(first) ? objects_of(waiters) : "a lock",
                                       has_holder(waiters) ? "" : "; no holder is recorded"));
    add_places(finding);
    const Waiter* holder = holders_.awaited_by(first);
    if (holder == nullptr) return add_open_transactions(finding);
    for (int left = 3; holder != nullptr && left > 0; --left, holder = holders_.awaited_by(*holder)) {
      if (deadlocked_.contains(holder))
        return finding.lines.push_back(fmt::format("  {} is in the deadlock", title_of(*holder, dump_)));
      finding.lines.push_back(fmt::format("  {}: {}", title_of(*holder, dump_), state_of({holder})));
      finding.lines.push_back("    in " + place(*holder));
    }
  }

  // PostgreSQL keeps its holders in shared tables, but each of its processes tells its state in its title.
  void add_open_transactions(Finding& finding) const {
    const DumpedThread* waiter = finding.waiters.front()->as_thread();
    if (waiter == nullptr || !waiter->label.process_title.starts_with("postgres:")) return;
    std::vector<std::string> open;
    std::size_t count = 0;
    for (const DumpedThread& thread : dump_.threads) {
      if (thread.process_status == "idle in transaction" && ++count <= 3) open.push_back(title_of(thread, dump_));
    }
    if (count > 0) finding.lines.push_back("  an open transaction may hold it: " + first_few(open, count));
  }

  void find_awaited_peers() {
    const auto awaits_peer = [&](const Waiter& waiter) {
      return waiter.has_stayed && dump_.kind_of_wait(waiter) == WaitKind::peer;
    };
    for (const Waiters& waiters : by_place(unexplained(awaits_peer))) {
      const bool has_socket = waiters.front()->wait && waiters.front()->wait->object.starts_with("fd ");
      add_places(add(Finding::Kind::awaited_peer, waiters,
                     fmt::format("Silent peer: {} {} {}", subject_of(waiters, dump_), verb_for(waiters),
                                 has_socket ? "on " + objects_of(waiters) : "on a socket")));
    }
  }

  // Those that wait for a connection or for a time are what a server at rest has.
  void find_piled_tasks() {
    std::vector<Waiters> piles = by_place(unexplained([&](const Waiter& waiter) {
      const WaitKind kind = dump_.kind_of_wait(waiter);
      return waiter.task_kind && !static_cast<const DumpedTask&>(waiter).is_runtimes_own &&
             kind != WaitKind::peer && kind != WaitKind::timer;
    }));
    std::stable_partition(piles.begin(), piles.end(),
                          [&](const Waiters& pile) { return dump_.meaning_of(*pile.front()).own.has_value(); });
    for (const Waiters& pile : piles) {
      if (pile.size() < (dump_.meaning_of(*pile.front()).own ? many_tasks : many_tasks_of_library)) continue;
      add_places(add(Finding::Kind::piled_tasks, pile,
                     fmt::format("Pile: {} at one place: {}", subject_of(pile, dump_), state_of(pile))));
    }
  }

  Finding& add(Finding::Kind kind, const Waiters& waiters, std::string headline) {
    explained_.insert(waiters.begin(), waiters.end());
    return findings_.emplace_back(Finding{kind, waiters, {std::move(headline)}});
  }

  void add_places(Finding& finding) {
    constexpr std::size_t most_places = 2;
    const std::vector<Waiters> groups = by_place(finding.waiters);
    for (std::size_t index = 0; index < std::min(groups.size(), most_places); ++index) {
      const std::string count = groups.size() > 1 ? format_count(groups[index].size(), "") + " " : "";
      finding.lines.push_back(fmt::format("    {}in {}", count, place(*groups[index].front())));
    }
    if (groups.size() > most_places)
      finding.lines.push_back("    and in " + format_count(groups.size() - most_places, "other place"));
  }

  // Those that no finding has yet.
  template <typename Test>
  Waiters unexplained(const Test& is_wanted) const {
    Waiters waiters = dump_.waiters();
    std::erase_if(waiters,
                  [&](const Waiter* waiter) { return !is_wanted(*waiter) || explained_.contains(waiter); });
    return waiters;
  }

  const std::string& place(const Waiter& waiter) {
    std::string& text = places_[waiter.stack];
    if (text.empty()) text = place_of(waiter, dump_);
    return text;
  }

  std::vector<Waiters> by_place(const Waiters& waiters) {
    return largest_groups(waiters, [&](const Waiter& waiter) { return std::string_view(place(waiter)); });
  }

  const Dump& dump_;
  Holders holders_;
  std::vector<std::string> places_;  // by stack; empty until it is needed
  std::unordered_set<const Waiter*> deadlocked_;
  std::unordered_set<const Waiter*> explained_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> list_findings(const Dump& dump) { return Finder(dump).find_all(); }

}  // namespace sampler::cli
