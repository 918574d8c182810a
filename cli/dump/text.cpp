#include <fmt/format.h>

#include <map>

#include "cli/dump/dump.h"
#include "cli/units.h"
#include "output/base/text.h"

namespace sampler::cli {
namespace {

using output::printable;

std::string name_of(const DumpedThread& thread) {
  return fmt::format("{} \"{}\"", thread.label.thread_id, printable(thread.label.thread_name));
}

std::string object_of(const attach::Wait& wait) {
  std::string text = printable(wait.object);
  if (wait.address) text += fmt::format(" {:#x}", *wait.address);
  if (wait.holder_thread) text += fmt::format(", {}{}", wait.address ? "held by thread " : "", *wait.holder_thread);
  if (wait.holder_process) text += fmt::format(", locked by process {}", *wait.holder_process);
  return text;
}

std::string state_of(const DumpedThread& thread) {
  std::string text(attach::state_name(thread.state));
  if (thread.wait) text += " in " + thread.wait->call;
  if (thread.wait && !thread.wait->object.empty()) text += ", waiting for " + object_of(*thread.wait);
  const unwind::Activity activity = thread.runtime.activity.value_or(unwind::Activity::none);
  if (activity != unwind::Activity::none) text += fmt::format("; in the runtime for {}", name_of(activity));
  if (thread.runtime.holds_gil.value_or(false)) text += "; holds the GIL";
  if (!thread.runtime.domain.empty()) text += "; domain " + printable(thread.runtime.domain);
  return text;
}

std::string stack_of(const DumpedThread& thread, const Dump& dump) {
  std::string text;
  std::size_t number = 0;
  const std::vector<const symbols::Naming*> namings = dump.names.of_stack(thread.frames);
  for (std::size_t index = 0; index < namings.size(); ++index) {
    const unwind::Frame& frame = thread.frames[index];
    const symbols::Naming& naming = *namings[index];
    for (const symbols::SourceFrame& source : naming.frames) {
      text += fmt::format("  #{:<3} {}", number++, source.name);
      if (&source != &naming.frames.back()) text += " [inlined]";
      if (!source.file.empty() && source.line != 0) {
        text += fmt::format(" ({}:{})", source.file, source.line);
      } else if (naming.is_named) {
        const std::string_view path = dump.path_of(frame);
        text +=
            frame.code == kernel_code ? " [kernel]" : fmt::format(" ({})", printable(attach::file_name_of(path)));
      }
      if (naming.origin.tier != symbols::Tier::unknown) text += fmt::format(" [{}]", name_of(naming.origin.tier));
      text += '\n';
    }
  }
  if (thread.end != unwind::WalkEnd::root) text += fmt::format("  [incomplete] {}\n", thread.how_it_ends());
  return text;
}

std::string process_text(std::span<const DumpedThread> threads, const Dump& dump) {
  std::vector<std::pair<std::string, std::vector<std::string>>> groups;
  std::map<std::string, std::size_t> group_of_body;
  for (const DumpedThread& thread : threads) {
    const auto [entry, is_new] =
        group_of_body.try_emplace(state_of(thread) + "\n" + stack_of(thread, dump), groups.size());
    if (is_new) groups.push_back({entry->first, {}});
    groups[entry->second].second.push_back(name_of(thread));
  }
  const attach::ThreadLabel& label = threads.front().label;
  std::string text = fmt::format("Process {} \"{}\", {}\n", label.process_id,
                                 printable(label.process_title.empty() ? label.process_name : label.process_title),
                                 format_count(threads.size(), "thread"));
  for (const auto& [body, names] : groups) {
    text += fmt::format("\n{} {}: {}", names.size() == 1 ? "Thread" : format_count(names.size(), "thread"),
                        fmt::join(names, ", "), body);
  }
  return text;
}

}  // namespace

std::string dump_as_text(const Dump& dump) {
  std::string text;
  for (std::span<const DumpedThread> rest = dump.threads; !rest.empty();) {
    std::size_t count = 1;
    while (count < rest.size() && rest[count].label.process_id == rest.front().label.process_id) ++count;
    text += (text.empty() ? "" : "\n") + process_text(rest.first(count), dump);
    rest = rest.subspan(count);
  }
  for (const Deadlock& deadlock : dump.deadlocks) {
    text += "\nDeadlock:\n";
    for (const DumpedThread* thread : deadlock) {
      text += fmt::format("  thread {} waits for {}\n", name_of(*thread),
                          object_of(thread->wait.value_or(attach::Wait())));
    }
  }
  return text;
}

}  // namespace sampler::cli
