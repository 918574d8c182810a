#include "attach/linux/process/process_search.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>

#include "attach/linux/kernel/cgroups.h"
#include "attach/linux/kernel/detached_thread.h"
#include "attach/linux/process/new_ids.h"
#include "attach/linux/process/selection.h"
#include "attach/stuck_detector.h"

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_look = 200ms;
constexpr std::size_t most_stuck_threads = 256;

// A process is looked at again and again, each time after twice as long, since most change soon after their start.
constexpr Duration shortest_rest = 2ms;
constexpr Duration longest_rest = 2s;
constexpr Duration rest_after_refusal = 5s;

}  // namespace

struct ProcessSearch::State {
  struct Candidate {
    Time due;
    Duration rest{};
    bool is_in_group = false;
    bool was_refused = false;
    bool was_target = false;
  };
  using Lock = std::unique_lock<std::mutex>;

  static void start_thread(const std::shared_ptr<State>& state);
  void search(std::uint64_t own_turn);
  void list_candidates(Lock& lock);
  void list_groups(Lock& lock, Time now);
  void doubt(const std::vector<ProcessId>& ids, Time now);
  void look_at(ProcessId id, Lock& lock);

  const ProcessSelector selector;
  const Duration interval;

  std::mutex mutex;
  std::condition_variable changed;
  std::uint64_t turn = 0;  // a thread whose turn is over ends
  std::size_t threads = 0;
  bool has_listed = false;
  bool has_done_round = false;
  NewIds new_ids;
  std::vector<std::string> groups;
  std::vector<int> in_groups;  // sorted
  Time next_group_search;
  Time next_group_listing;
  std::map<ProcessId, Candidate> candidates;  // that may be chosen yet
  std::map<ProcessId, Time> looks;            // that are under way, and since when
  ProcessId latest_look = 0;
  std::vector<ProcessId> doubted;
  Changes changes;
  Refusals refusals;
};

void ProcessSearch::State::start_thread(const std::shared_ptr<State>& state) {
  start_detached_thread("search", [state, own_turn = ++state->turn] { state->search(own_turn); });
  ++state->threads;
}

void ProcessSearch::State::doubt(const std::vector<ProcessId>& ids, Time now) {
  for (const ProcessId id : ids) {
    Candidate& candidate = candidates[id];
    candidate = {now, 2 * shortest_rest, std::ranges::binary_search(in_groups, id), candidate.was_refused, true};
  }
}

void ProcessSearch::State::list_groups(Lock& lock, Time now) {
  // Only a later listing can tell about these.
  std::vector<ProcessId> to_judge = std::exchange(doubted, {});
  const bool lacks_group = groups.size() < selector.cgroups.size() + selector.units.size();
  std::vector<std::string> folders = groups;
  lock.unlock();
  // A unit that is restarted has no group for a moment.
  if (lacks_group && now >= next_group_search) {
    folders = find_groups(selector);
    next_group_search = now + std::max<Duration>(50 * (Clock::now() - now), 100ms);
  }
  const Time start = Clock::now();
  std::vector<int> ids;
  for (const std::string& folder : folders) std::ranges::copy(list_cgroup(folder), std::back_inserter(ids));
  std::ranges::sort(ids);
  next_group_listing = start + std::min<Duration>(100 * (Clock::now() - start), 1s);
  lock.lock();
  for (const int id : ids) {
    if (!std::ranges::binary_search(in_groups, id)) candidates[id] = {now, shortest_rest, true};
  }
  std::ranges::set_difference(in_groups, ids, std::back_inserter(to_judge));
  groups = std::move(folders);
  in_groups = std::move(ids);
  doubt(to_judge, now);
}

void ProcessSearch::State::list_candidates(Lock& lock) {
  const Time now = Clock::now();
  if (selector.all || selector.matches) {
    lock.unlock();
    const std::vector<int> ids = new_ids.take(now, {});
    lock.lock();
    for (const int id : ids) candidates.try_emplace(id, Candidate{now, has_listed ? shortest_rest : longest_rest});
  }
  if (selector.has_groups() && now >= next_group_listing) list_groups(lock, now);
  if (!selector.has_groups()) doubt(std::exchange(doubted, {}), now);
  has_listed = true;
}

void ProcessSearch::State::look_at(ProcessId id, Lock& lock) {
  const bool is_in_group = candidates.at(id).is_in_group;
  looks[latest_look = id] = Clock::now();
  lock.unlock();
  Verdict verdict = judge_process(id, selector, is_in_group);
  lock.lock();
  looks.erase(id);
  Candidate& candidate = candidates.at(id);
  using Kind = Verdict::Kind;
  if (verdict.kind == Kind::chosen) changes.found.push_back(std::move(verdict.process));
  if (verdict.kind == Kind::not_yet && std::exchange(candidate.was_target, false)) changes.left.push_back(id);
  if (verdict.refusal && !std::exchange(candidate.was_refused, true)) refusals.add(std::move(*verdict.refusal));
  // An id is given out a moment before its process is in /proc.
  const bool is_unborn = verdict.kind == Kind::absent && candidate.rest == shortest_rest;
  const bool may_match = verdict.kind == Kind::not_yet && selector.matches;
  if (!may_match && verdict.kind != Kind::refused && !is_unborn) {
    candidates.erase(id);
    return;
  }
  candidate.due = Clock::now() + candidate.rest;
  candidate.rest = std::min(2 * candidate.rest, candidate.was_refused ? rest_after_refusal : longest_rest);
}

void ProcessSearch::State::search(std::uint64_t own_turn) {
  Lock lock(mutex);
  while (turn == own_turn) {
    list_candidates(lock);
    const Time now = Clock::now();
    std::vector<ProcessId> due;
    for (const auto& [id, candidate] : candidates) {
      if (candidate.due <= now && !looks.contains(id)) due.push_back(id);
    }
    for (auto id = due.begin(); id != due.end() && turn == own_turn; ++id) look_at(*id, lock);
    has_done_round |= turn == own_turn;
    changed.notify_all();
    changed.wait_for(lock, interval, [&] { return turn != own_turn; });
  }
  --threads;
  changed.notify_all();
}

ProcessSearch::ProcessSearch(ProcessSelector selector, Duration interval)
    : state_(new State{std::move(selector), interval}) {
  const State::Lock lock(state_->mutex);
  State::start_thread(state_);
}

ProcessSearch::~ProcessSearch() {
  State::Lock lock(state_->mutex);
  ++state_->turn;
  state_->changed.notify_all();
  state_->changed.wait_for(lock, longest_look, [&] { return state_->threads == 0; });
}

void ProcessSearch::replace_stuck_thread() {
  const auto look = state_->looks.find(state_->latest_look);
  if (look == state_->looks.end() || Clock::now() - look->second < longest_look ||
      state_->threads > most_stuck_threads)
    return;
  state_->latest_look = 0;
  State::start_thread(state_);
}

LinuxProcesses ProcessSearch::take_first() {
  State::Lock lock(state_->mutex);
  const auto is_done = [&] { return state_->has_done_round || state_->threads > most_stuck_threads; };
  while (!state_->changed.wait_for(lock, longest_look / 4, is_done)) replace_stuck_thread();
  return std::exchange(state_->changes.found, {});
}

ProcessSearch::Changes ProcessSearch::take() {
  // We may be holding a thread, and the search may be waiting for a core.
  const State::Lock lock(state_->mutex, std::try_to_lock);
  if (!lock) return {};
  replace_stuck_thread();
  std::ranges::copy(std::exchange(doubted_, {}), std::back_inserter(state_->doubted));
  return std::exchange(state_->changes, {});
}

Refusals ProcessSearch::take_refusals() {
  const State::Lock lock(state_->mutex);
  for (const auto& [id, since] : state_->looks) {
    if (Clock::now() - since < longest_look || std::exchange(state_->candidates.at(id).was_refused, true)) continue;
    std::string name = read_text(proc_path(id, "comm"));
    state_->refusals.add({id, name.substr(0, name.rfind('\n')), stuck_error(std::to_string(id))});
  }
  return std::exchange(state_->refusals, {});
}

std::vector<std::string> ProcessSearch::groups() const {
  const State::Lock lock(state_->mutex);
  return state_->groups;
}

}  // namespace sampler::attach
