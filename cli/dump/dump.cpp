#include "cli/dump/dump.h"

#include <fmt/core.h>

#include <map>

#include "cli/naming/function_table.h"
#include "output/base/text.h"
#include "output/profile/short_names.h"

namespace sampler::cli {
namespace {

// As a recording would have it: "[sleeping in read: /var/queue]".
std::string marker_of(const DumpedThread& thread) {
  const DumpedWait wait = thread.wait.value_or(DumpedWait());
  const std::string object = wait.object.starts_with("fd ") ? wait.object.substr(wait.object.find(':') + 2) : "";
  return output::printable(fmt::format("[{} in {}: {}]", attach::state_name(thread.state), wait.call, object));
}

class DumpedStacks {
 public:
  explicit DumpedStacks(Dump& dump) : dump_(dump), profile_(dump.profile) {}

  output::Index add(const unwind::Frames& frames, const std::string& marker) {
    const auto [entry, is_new] = stacks_.try_emplace({&frames, marker}, profile_.stacks.size());
    if (!is_new) return entry->second;
    output::Stack& stack = profile_.stacks.emplace_back();
    stack.locations.push_back(static_cast<output::Index>(profile_.locations.size()));
    profile_.locations.push_back({std::nullopt, 0, {{functions_.index_of({marker})}}});
    const std::vector<const symbols::Naming*> namings = dump_.names.of_stack(frames);
    for (std::size_t index = 0; index < frames.size(); ++index)
      stack.locations.push_back(location_of(frames[index], *namings[index]));
    return entry->second;
  }

 private:
  output::Index location_of(const unwind::Frame& frame, const symbols::Naming& naming) {
    const auto [entry, is_new] = locations_.try_emplace(&naming, profile_.locations.size());
    if (!is_new) return entry->second;
    const auto [mapping, is_first] = mappings_.try_emplace(dump_.path_of(frame), profile_.mappings.size());
    if (is_first) profile_.mappings.push_back({output::printable(mapping->first)});
    profile_.locations.push_back({mapping->second, 0, functions_.lines_of(naming)});
    return entry->second;
  }

  const Dump& dump_;
  output::Profile& profile_;
  FunctionTable functions_{profile_.functions};
  std::map<std::string_view, output::Index> mappings_;
  std::unordered_map<const symbols::Naming*, output::Index> locations_;
  std::map<std::pair<const unwind::Frames*, std::string>, output::Index> stacks_;
};

}  // namespace

std::string_view Dump::path_of(const unwind::Frame& frame) const {
  if (frame.code == kernel_code) return "[kernel]";
  const symbols::Naming& naming = names.of(frame);
  if (frame.code == symbols::jit_code && !naming.is_named) return "";
  return naming.origin.path.empty() ? modules[frame.code].path() : naming.origin.path;
}

void Dump::interpret_stacks() {
  // It keeps the stack from being empty, and says nothing.
  const std::string no_wait(output::marker::unsampled);
  DumpedStacks stacks(*this);
  for (DumpedThread& thread : threads)
    thread.stack = stacks.add(*thread.frames, thread.is_blocked() ? marker_of(thread) : no_wait);
  for (DumpedTask& task : tasks) task.stack = stacks.add(*task.frames, no_wait);
  output::Waits waits(profile);
  meanings.reserve(profile.stacks.size());
  for (const output::Stack& stack : profile.stacks) meanings.push_back(waits.of(stack));

  std::vector<output::NameToFit> whole;
  whole.reserve(profile.functions.size());
  for (const output::Function& function : profile.functions) whole.push_back({function.name});
  const std::vector<std::string> fitted = output::fit_names(whole);
  for (std::size_t index = 0; index < whole.size(); ++index) {
    if (fitted[index] != whole[index].name) short_names.emplace(whole[index].name, fitted[index]);
  }
}

output::WaitKind Dump::kind_of_wait(const Waiter& waiter) const {
  using enum output::WaitKind;
  const output::WaitKind by_frames = meaning_of(waiter).kind;
  if (!waiter.wait || !waiter.wait->kind) return by_frames;
  switch (*waiter.wait->kind) {
    case DumpedWait::Kind::lock: return lock;
    case DumpedWait::Kind::timer: return timer;
    case DumpedWait::Kind::result: return by_frames == child ? child : result;
    case DumpedWait::Kind::io: return waiter.task_kind ? peer : by_frames;
    // A future or a queue may be made of a condition.
    default: return by_frames == none || by_frames == lock ? condition : by_frames;
  }
}

bool Dump::is_idle(const DumpedThread& thread) const {
  return meaning_of(thread).is_idle && kind_of_wait(thread) != output::WaitKind::lock;
}

Waiters Dump::waiters() const {
  Waiters all;
  all.reserve(threads.size() + tasks.size());
  for (const Waiter& thread : threads) all.push_back(&thread);
  for (const Waiter& task : tasks) all.push_back(&task);
  return all;
}

}  // namespace sampler::cli
