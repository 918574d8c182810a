#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/dump/phrases.h"
#include "cli/dump/stack_text.h"
#include "cli/units.h"

namespace sampler::cli {
namespace {

// Unless the text is full.
constexpr std::size_t most_findings_of_a_kind = 3;
constexpr std::size_t most_lines_of_a_finding = 13;
constexpr std::size_t most_names = 4;
constexpr std::size_t most_name_columns = 30;  // before the last name

std::string findings_text(const Dump& dump, bool is_full) {
  std::string text;
  std::map<Finding::Kind, std::size_t> counts;
  std::size_t left_out = 0;
  for (const Finding& finding : dump.findings) {
    if (!is_full && ++counts[finding.kind] > most_findings_of_a_kind) {
      ++left_out;
      continue;
    }
    const std::size_t shown =
        is_full ? finding.lines.size() : std::min(finding.lines.size(), most_lines_of_a_finding);
    text += fmt::format("{}\n{}\n", fmt::join(std::span(finding.lines).first(shown), "\n"),
                        shown < finding.lines.size() ? "  and more, which --full shows\n" : "");
  }
  if (left_out > 0)
    text += fmt::format("--full shows {} of these kinds.\n\n", format_count(left_out, "more finding"));
  return text;
}

// All that must be the same in a group, besides the stack. Addresses, descriptors and holders may differ.
std::string shape_of(const Waiter& waiter) {
  const std::string_view object = waiter.wait ? waiter.wait->object : std::string_view();
  const DumpedThread* thread = waiter.as_thread();
  if (thread == nullptr) return fmt::format("{}|{}", noun_of(waiter), static_cast<const DumpedTask&>(waiter).state);
  DumpedThread bare = *thread;
  bare.task.reset();
  if (bare.wait) bare.wait = {bare.wait->call, std::string(object.starts_with("fd ") ? "fd" : object)};
  return state_of({&bare});
}

// In the order of the text.
enum class Rank : std::uint8_t { running, held_up, task, idle, idle_without_own_code };

Rank rank_of(const Waiter& waiter, const Dump& dump) {
  const DumpedThread* thread = waiter.as_thread();
  if (thread == nullptr) return Rank::task;
  if (!thread->is_blocked()) return Rank::running;
  if (!dump.is_idle(*thread)) return Rank::held_up;
  return dump.meaning_of(waiter).own ? Rank::idle : Rank::idle_without_own_code;
}

std::vector<Waiters> groups_of(const Waiters& waiters, const Dump& dump, bool is_full) {
  std::vector<Waiters> groups;
  std::map<std::string, std::size_t> by_text;
  std::map<std::tuple<output::Index, std::optional<unwind::Frame>, std::optional<unwind::WalkEnd>, std::string>,
           std::size_t>
      by_stack;
  for (const Waiter* waiter : waiters) {
    const auto origin = waiter->task_kind ? static_cast<const DumpedTask*>(waiter)->created_at : std::nullopt;
    const auto [entry, is_new] = by_stack.try_emplace({waiter->stack, origin, waiter->end, shape_of(*waiter)});
    if (is_new) {
      const std::string text = shape_of(*waiter) + stack_text(*waiter, dump, {!is_full, is_full});
      entry->second = by_text.try_emplace(text, groups.size()).first->second;
    }
    (entry->second == groups.size() ? groups.emplace_back() : groups[entry->second]).push_back(waiter);
  }
  const auto rank = [&](const Waiters& group) {
    return std::pair(rank_of(*group.front(), dump), -std::ssize(group));
  };
  std::stable_sort(groups.begin(), groups.end(),
                   [&](const Waiters& a, const Waiters& b) { return rank(a) < rank(b); });
  return groups;
}

std::string group_text(const Waiters& group, const Dump& dump, bool is_full) {
  const Waiter& first = *group.front();
  std::vector<std::string> names;
  std::size_t width = 0;
  for (const Waiter* waiter : group) {
    if (!is_full && (names.size() == most_names || width > most_name_columns)) break;
    width += names.emplace_back(id_and_name(*waiter)).size();
  }
  std::string subject =
      group.size() == 1 ? std::string(noun_of(first)) : format_count(group.size(), noun_of(first));
  subject.front() = static_cast<char>(std::toupper(subject.front()));
  return fmt::format("\n{} {}: {}{}\n{}", subject, first_few(std::move(names), group.size()), state_of(group),
                     rank_of(first, dump) >= Rank::idle ? " [idle]" : "",
                     stack_text(first, dump, {.folds_wait = !is_full, .shortens = !is_full}));
}

// Its threads come first.
std::string process_text(Waiters waiters, const Dump& dump, bool is_full) {
  const auto threads = static_cast<std::size_t>(std::ranges::count_if(waiters, &Waiter::as_thread));
  std::string text = fmt::format("Process {}, {}", id_and_title_of_process(*waiters.front()->as_thread()),
                                 format_count(threads, "thread"));
  if (waiters.size() > threads)
    text += fmt::format(", and {} on no thread", format_count(waiters.size() - threads, noun_of(*waiters.back())));
  text += '\n';
  const std::size_t hidden = std::erase_if(waiters, [&](const Waiter* waiter) {
    return !is_full && waiter->task_kind && static_cast<const DumpedTask*>(waiter)->is_runtimes_own;
  });
  for (const Waiters& group : groups_of(waiters, dump, is_full)) text += group_text(group, dump, is_full);
  if (hidden > 0) text += fmt::format("\n--full shows {} of the runtime's own.\n", format_count(hidden, "task"));
  return text;
}

}  // namespace

std::string dump_as_text(const Dump& dump, bool is_full) {
  std::vector<attach::ProcessId> order;
  std::map<attach::ProcessId, Waiters> by_process;
  for (const Waiter* waiter : dump.waiters()) {
    Waiters& waiters = by_process[waiter->process_id];
    if (waiters.empty()) order.push_back(waiter->process_id);
    waiters.push_back(waiter);
  }
  // A master is of less interest than its one busy worker.
  std::stable_partition(order.begin(), order.end(), [&](attach::ProcessId process) {
    return std::ranges::any_of(by_process[process],
                               [&](const Waiter* waiter) { return rank_of(*waiter, dump) < Rank::task; });
  });
  std::string text = findings_text(dump, is_full);
  for (const attach::ProcessId process : order) {
    if (process != order.front()) text += '\n';
    text += process_text(std::move(by_process[process]), dump, is_full);
  }
  return text;
}

}  // namespace sampler::cli
