#include "cli/dump/phrases.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "cli/units.h"
#include "output/base/text.h"
#include "output/profile/short_names.h"

namespace sampler::cli {
namespace {

using output::printable;

// The id of an asyncio task is, and says nothing to a reader.
bool is_address(unwind::TaskId id) { return id >> 40 != 0; }

}  // namespace

std::string_view noun_of(const Waiter& waiter) {
  constexpr std::array nouns = {"goroutine", "asyncio task", "virtual thread"};
  return waiter.task_kind ? nouns.at(static_cast<std::size_t>(*waiter.task_kind)) : "thread";
}

std::string id_and_name(const Waiter& waiter) {
  // A goroutine is named after its outermost function, which its stack shows.
  if (waiter.task_kind && (waiter.name.empty() || waiter.task_kind == unwind::Task::Kind::goroutine))
    return std::to_string(waiter.id);
  const std::string name = fmt::format("\"{}\"", output::shortened(printable(waiter.name), 200));
  return waiter.task_kind == unwind::Task::Kind::asyncio ? name : fmt::format("{} {}", waiter.id, name);
}

std::string id_and_title_of_process(const DumpedThread& thread) {
  std::string title = thread.label.process_title.empty() ? thread.label.process_name : thread.label.process_title;
  if (!thread.process_status.empty()) title += " " + thread.process_status;
  return fmt::format("{} \"{}\"", thread.process_id, printable(title));
}

std::string title_of(const Waiter& waiter, const Dump& dump) {
  const DumpedThread* thread = waiter.as_thread();
  if (dump.has_one_process()) return fmt::format("{} {}", noun_of(waiter), id_and_name(waiter));
  if (thread == nullptr || thread->label.thread_id != waiter.process_id)
    return fmt::format("{} {} of process {}", noun_of(waiter), id_and_name(waiter), waiter.process_id);
  return "process " + id_and_title_of_process(*thread);
}

std::string subject_of(const Waiters& waiters, const Dump& dump) {
  if (waiters.size() == 1) return title_of(*waiters.front(), dump);
  std::map<std::string_view, std::size_t> counts;
  std::set<attach::ProcessId> processes;
  for (const Waiter* waiter : waiters) {
    ++counts[noun_of(*waiter)];
    processes.insert(waiter->process_id);
  }
  if (processes.size() == waiters.size() && waiters.front()->as_thread() != nullptr)
    return format_count(processes.size(), "process");
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [noun, count] : counts) parts.push_back(format_count(count, noun));
  const std::string where = dump.has_one_process()  ? ""
                            : processes.size() == 1 ? fmt::format(" of process {}", *processes.begin())
                                                    : " in " + format_count(processes.size(), "process");
  return fmt::format("{}{}", fmt::join(parts, " and "), where);
}

std::string object_of(const Waiter& waiter, bool with_address) {
  if (!waiter.wait) return {};
  const DumpedWait& wait = *waiter.wait;
  std::string text = printable(wait.object);
  if (wait.kind == DumpedWait::Kind::signal && !text.empty()) text.insert(0, "a signal on ");
  if (wait.address && with_address && !text.empty() && wait.kind != DumpedWait::Kind::io)
    text += fmt::format(" {:#x}", *wait.address);
  const std::string_view relation = wait.kind == DumpedWait::Kind::lock ? "held by " : "";
  if (wait.holder_thread) text += fmt::format(", {}thread {}", relation, *wait.holder_thread);
  if (!wait.holder_name.empty()) {
    text += fmt::format(", {}task \"{}\"", relation, output::shortened(printable(wait.holder_name), 200));
  } else if (wait.holder_task && !is_address(*wait.holder_task)) {
    text += fmt::format(", {}task {}", relation, *wait.holder_task);
  }
  if (wait.holder_process) text += fmt::format(", locked by process {}", *wait.holder_process);
  return text;
}

std::string objects_of(const Waiters& waiters) {
  const std::optional<DumpedWait>& first = waiters.front()->wait;
  const auto is_same = [&](const Waiter* waiter) {
    return waiter->wait == first ||
           (first && first->address && waiter->wait && waiter->wait->address == first->address &&
            waiter->process_id == waiters.front()->process_id);
  };
  // Some waiters may know a lock by the name of its variable.
  const auto length = [](const Waiter* waiter) { return waiter->wait ? waiter->wait->object.size() : 0; };
  if (std::ranges::all_of(waiters, is_same)) return object_of(*std::ranges::max(waiters, {}, length));
  std::set<std::string> objects;
  for (const Waiter* waiter : waiters) objects.insert(object_of(*waiter, false));
  for (const char* says_nothing : {"", "futex"}) objects.erase(says_nothing);
  const std::size_t count = objects.size();
  return first_few({objects.begin(), std::next(objects.begin(), std::min<std::ptrdiff_t>(count, 2))}, count, "; ");
}

std::string state_of(const Waiters& waiters) {
  const DumpedThread* thread = waiters.front()->as_thread();
  std::string text = thread != nullptr ? std::string(attach::state_name(thread->state))
                                       : printable(static_cast<const DumpedTask*>(waiters.front())->state);
  if (thread != nullptr && thread->wait && !thread->wait->call.empty()) text += " in " + thread->wait->call;
  if (const std::string objects = objects_of(waiters); !objects.empty()) text += ", waiting for " + objects;
  if (thread == nullptr) return text;
  const unwind::Activity activity = thread->runtime.activity.value_or(unwind::Activity::none);
  if (activity != unwind::Activity::none) text += fmt::format("; in the runtime for {}", name_of(activity));
  if (thread->runtime.holds_gil.value_or(false)) text += "; holds the GIL";
  if (!thread->runtime.domain.empty()) text += "; domain " + printable(thread->runtime.domain);
  if (thread->task && !is_address(*thread->task) && waiters.size() == 1)
    text += fmt::format("; runs task {}", *thread->task);
  return text;
}

std::string place_of(const Waiter& waiter, const Dump& dump) {
  std::vector<std::string> functions;
  for (const output::Place& place :
       output::innermost_places(dump.profile, dump.profile.stacks[waiter.stack], dump.meaning_of(waiter), 3))
    functions.push_back(output::fit_name(describe(place), 120));
  return functions.empty() ? "code that is not known" : fmt::format("{}", fmt::join(functions, " < "));
}

std::string first_few(std::vector<std::string> items, std::size_t count, std::string_view separator) {
  const std::size_t more = count - items.size();
  return fmt::format("{}{}", fmt::join(items, separator),
                     more > 0 ? fmt::format(" and {} more", format_count(more, "")) : "");
}

}  // namespace sampler::cli
