#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/dump/dump.h"
#include "output/base/text.h"

namespace sampler::cli {
namespace {

using Json = nlohmann::ordered_json;
using output::printable;

// As text, since a JSON number holds only 53 bits for most readers.
Json address(std::uint64_t value) { return fmt::format("{:#x}", value); }

template <typename Number>
Json or_null(const std::optional<Number>& value) {
  return value ? Json(*value) : Json();
}

Json wait_json(const Waiter& waiter) {
  constexpr std::array kinds = {"lock", "result", "signal", "channel", "timer", "io"};
  if (!waiter.wait) return {};
  const DumpedWait& wait = *waiter.wait;
  Json fields;
  fields["call"] = wait.call;
  fields["object"] = printable(wait.object);
  fields["address"] = wait.address ? address(*wait.address) : Json();
  fields["holder_tid"] = or_null(wait.holder_thread);
  fields["holder_pid"] = or_null(wait.holder_process);
  fields["holder_task"] = or_null(wait.holder_task);
  fields["kind"] = wait.kind ? kinds.at(static_cast<std::size_t>(*wait.kind)) : "";
  return fields;
}

Json frames_json(const unwind::Frames& frames, const Dump& dump) {
  Json all = Json::array();
  const std::vector<const symbols::Naming*> namings = dump.names.of_stack(frames);
  for (std::size_t index = 0; index < namings.size(); ++index) {
    const unwind::Frame& frame = frames[index];
    const symbols::Naming& naming = *namings[index];
    const std::string_view kind = name_of(naming.origin.kind);
    const std::uint64_t offset = frame.code == kernel_code         ? 0
                                 : frame.code == symbols::jit_code ? naming.generated_address
                                                                   : frame.offset;
    for (const symbols::SourceFrame& source : naming.frames) {
      all.push_back({{"name", source.name},
                     {"system_name", source.system_name},
                     {"file", source.file},
                     {"line", source.line},
                     {"inlined", &source != &naming.frames.back()},
                     {"module", printable(dump.path_of(frame))},
                     {"offset", address(offset)},
                     {"kind", frame.code == kernel_code ? "kernel"
                              : kind.empty()            ? "native"
                                                        : kind},
                     {"class", naming.origin.class_name},
                     {"assembly", naming.origin.assembly},
                     {"tier", name_of(naming.origin.tier)}});
    }
  }
  return all;
}

Json ids_json(const Waiters& waiters, bool of_tasks) {
  Json ids = Json::array();
  for (const Waiter* waiter : waiters) {
    if (waiter->task_kind.has_value() == of_tasks) ids.push_back(waiter->id);
  }
  return ids;
}

Json findings_json(const Dump& dump) {
  constexpr std::array kinds = {"stopped",        "deadlock",     "blocked_loop", "starved_pool",
                                "contended_lock", "awaited_peer", "blocked_pool", "piled_tasks"};
  Json findings = Json::array();
  for (const Finding& finding : dump.findings) {
    findings.push_back({{"kind", kinds.at(static_cast<std::size_t>(finding.kind))},
                        {"pid", finding.waiters.front()->process_id},
                        {"text", fmt::format("{}", fmt::join(finding.lines, "\n"))},
                        {"tids", ids_json(finding.waiters, false)},
                        {"task_ids", ids_json(finding.waiters, true)}});
  }
  return findings;
}

Json all_but_tasks(const Dump& dump) {
  Json threads = Json::array();
  for (const DumpedThread& thread : dump.threads) {
    threads.push_back({{"pid", thread.label.process_id},
                       {"process", printable(thread.label.process_name)},
                       {"title", printable(thread.label.process_title)},
                       {"status", printable(thread.process_status)},
                       {"tid", thread.label.thread_id},
                       {"name", printable(thread.label.thread_name)},
                       {"state", attach::state_name(thread.state)},
                       {"wait", wait_json(thread)},
                       {"task", or_null(thread.task)},
                       {"appdomain", printable(thread.runtime.domain)},
                       {"activity", name_of(thread.runtime.activity.value_or(unwind::Activity::none))},
                       {"holds_gil", thread.runtime.holds_gil.value_or(false)},
                       {"complete", thread.end == unwind::WalkEnd::root},
                       {"frames", frames_json(*thread.frames, dump)}});
  }
  Json deadlocks = Json::array();
  for (const Waiters& deadlock : dump.deadlocks) {
    if (Json ids = ids_json(deadlock, false); !ids.empty()) deadlocks.push_back(std::move(ids));
  }
  return {
      {"pid", dump.process_id}, {"findings", findings_json(dump)}, {"threads", threads}, {"deadlocks", deadlocks}};
}

// Without its braces, since a task ends with these.
std::string stack_fields(const DumpedTask& task, const Dump& dump) {
  const std::string text =
      Json{{"created_at", task.created_at ? frames_json({*task.created_at}, dump).front() : Json()},
           {"frames", frames_json(*task.frames, dump)}}
          .dump();
  return text.substr(1, text.size() - 2);
}

}  // namespace

void write_dump_as_json(const Dump& dump, const std::function<void(std::string_view)>& write) {
  constexpr std::array kinds = {"goroutine", "asyncio", "virtual_thread"};
  constexpr std::size_t piece_bytes = 1U << 16;
  constexpr std::size_t most_stacks_kept = 1000;
  std::string text = all_but_tasks(dump).dump(2);
  text.replace(text.size() - 2, 2, ",\n  \"tasks\": [");
  std::map<std::pair<output::Index, std::optional<unwind::Frame>>, std::string> stacks;
  for (const DumpedTask& task : dump.tasks) {
    if (stacks.size() > most_stacks_kept) stacks.clear();
    const auto [stack, is_new] = stacks.try_emplace({task.stack, task.created_at});
    if (is_new) stack->second = stack_fields(task, dump);
    // A JSON object for each task would take as long as reading them all.
    const auto quoted = [](const std::string& name) { return Json(printable(name)).dump(); };
    text += fmt::format(R"({}{{"pid":{},"kind":"{}","id":{},"name":{},"state":{},)"
                        R"("wait":{},"runtime_own":{},"complete":{},{}}})",
                        &task == dump.tasks.data() ? "\n    " : ",\n    ", task.process_id,
                        kinds.at(static_cast<std::size_t>(task.task_kind.value_or(unwind::Task::Kind()))), task.id,
                        quoted(task.name), quoted(task.state), wait_json(task).dump(), task.is_runtimes_own,
                        task.end == unwind::WalkEnd::root, stack->second);
    if (text.size() >= piece_bytes) write(std::exchange(text, {}));
  }
  write(text + (dump.tasks.empty() ? "]\n}\n" : "\n  ]\n}\n"));
}

}  // namespace sampler::cli
