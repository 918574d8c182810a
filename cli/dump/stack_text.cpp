#include "cli/dump/stack_text.h"

#include <fmt/format.h>

#include "output/base/text.h"

namespace sampler::cli {
namespace {

std::string function_text(const symbols::SourceFrame& source, const symbols::Naming& naming,
                          const unwind::Frame& frame, const Dump& dump, bool shows_compilation) {
  std::string text = source.name;
  if (shows_compilation && &source != &naming.frames.back()) text += " [inlined]";
  if (!source.file.empty() && source.line != 0) {
    text += fmt::format(" ({}:{})", source.file, source.line);
  } else if (frame.code == kernel_code) {
    text += " [kernel]";
  } else if (naming.is_named) {
    text += fmt::format(" ({})", output::printable(attach::file_name_of(dump.path_of(frame))));
  }
  if (shows_compilation && naming.origin.tier != symbols::Tier::unknown)
    text += fmt::format(" [{}]", name_of(naming.origin.tier));
  return text;
}

// How many of its innermost functions are the kernel's or the C library's. A thread's start is not part of a wait.
std::size_t depth_of_wait(const Waiter& waiter, const Dump& dump) {
  if (waiter.as_thread() == nullptr || !waiter.as_thread()->is_blocked()) return 0;
  const output::Profile& profile = dump.profile;
  std::size_t depth = 0;
  for (const output::Index index : std::span(profile.stacks[waiter.stack].locations).subspan(1)) {
    const output::Location& location = profile.locations[index];
    if (!is_systems(profile, location, profile.functions[location.lines.back().function])) break;
    depth += location.lines.size();
  }
  return depth;
}

}  // namespace

std::string stack_text(const Waiter& waiter, const Dump& dump, StackStyle style) {
  const unwind::Frames& frames = *waiter.frames;
  const std::vector<const symbols::Naming*> namings = dump.names.of_stack(frames);
  const std::size_t folded = style.folds_wait ? depth_of_wait(waiter, dump) : 0;
  std::string text;
  std::size_t number = 0;
  for (std::size_t index = 0; index < namings.size(); ++index) {
    for (const symbols::SourceFrame& source : namings[index]->frames) {
      const std::size_t at = number++;
      if (number < folded) continue;
      const std::string function =
          function_text(source, *namings[index], frames[index], dump, style.shows_compilation);
      if (!style.shows_compilation) {
        text += fmt::format("  {}\n", function);
      } else if (number == folded && folded > 1) {
        const std::string leaf =
            frames.front().code == kernel_code ? namings.front()->frames.front().name + " [kernel] " : "";
        text += fmt::format("  #{:<3} {}... {}\n", fmt::format("0-{}", at), leaf, function);
      } else {
        text += fmt::format("  #{:<3} {}\n", at, function);
      }
    }
  }
  if (waiter.end != unwind::WalkEnd::root)
    text += fmt::format("  [incomplete] {}\n", waiter.end ? describe(*waiter.end) : "the thread was not stopped");
  if (const auto origin = waiter.task_kind ? static_cast<const DumpedTask&>(waiter).created_at : std::nullopt) {
    const symbols::Naming& naming = dump.names.of(*origin);
    text += fmt::format("  created by {}\n", function_text(naming.frames.front(), naming, *origin, dump, false));
  }
  return text;
}

}  // namespace sampler::cli
