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
  // Running threads, those that are held up, tasks, idle threads, and then those that have none of the program's
  // code.
  const auto rank = [&](const Waiters& group) {
    const DumpedThread* thread = group.front()->as_thread();
    const bool is_own = dump.meaning_of(*group.front()).own.has_value();
    const int order = thread == nullptr        ? 2
                      : !thread->is_blocked()  ? 0
                      : !dump.is_idle(*thread) ? 1
                      : is_own                 ? 3
                                               : 4;
    return std::pair(order, -std::ssize(group));
  };
  std::stable_sort(groups.begin(), groups.end(),
                   [&](const Waiters& a, const Waiters& b) { return rank(a) < rank(b); });
  return groups;
}

std::string group_text(const Waiters& group, const Dump& dump, bool is_full) {
  const Waiter& first = *group.front();
  std::vector<std::string> names;
  for (const Waiter* waiter : std::span(group).first(is_full ? group.size() : std::min(group.size(), most_names)))
    names.push_back(id_and_name(*waiter));
  std::string subject =
      group.size() == 1 ? std::string(noun_of(first)) : format_count(group.size(), noun_of(first));
  subject.front() = static_cast<char>(std::toupper(subject.front()));
  return fmt::format("\n{} {}: {}\n{}", subject, first_few(std::move(names), group.size()), state_of(group),
                     stack_text(first, dump, {.folds_wait = !is_full}));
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
  std::string text = findings_text(dump, is_full);
  for (const attach::ProcessId process : order) {
    if (process != order.front()) text += '\n';
    text += process_text(std::move(by_process[process]), dump, is_full);
  }
  return text;
}

}  // namespace sampler::cli
