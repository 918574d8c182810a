#include "cli/dump/stack_text.h"

#include <fmt/format.h>

#include "output/base/text.h"
#include "output/profile/frames.h"

namespace sampler::cli {
namespace {

std::string function_text(const symbols::SourceFrame& source, const symbols::Naming& naming,
                          const unwind::Frame& frame, const Dump& dump, const StackStyle& style) {
  const bool shows_compilation = style.shows_compilation;
  const auto fitted = style.shortens ? dump.short_names.find(source.name) : dump.short_names.end();
  std::string text = fitted != dump.short_names.end() ? fitted->second : source.name;
  if (shows_compilation && &source != &naming.frames.back()) text += " [inlined]";
  if (!source.file.empty() && source.line != 0) {
    text += fmt::format(" ({}:{})", source.file, source.line);
  } else if (frame.code == kernel_code) {
    text += " [kernel]";
  } else if (output::is_runtime_row(source.name)) {
    text += fmt::format(" ({}+{:#x})", output::printable(attach::file_name_of(dump.path_of(frame))), frame.offset);
  } else if (naming.is_named && (frame.code != symbols::jit_code || !naming.origin.path.empty())) {
    text += fmt::format(" ({})", output::printable(attach::file_name_of(dump.path_of(frame))));
  }
  if (shows_compilation && naming.origin.tier != symbols::Tier::unknown)
    text += fmt::format(" [{}]", name_of(naming.origin.tier));
  return text;
}

// How many of its innermost functions belong to its wait.
struct WaitDepth {
  std::size_t of_system = 0;  // the kernel's and the C library's
  std::size_t whole = 0;      // with the runtime's code above those, as far as that has no names
};

WaitDepth depth_of_wait(const Waiter& waiter, const Dump& dump) {
  if (waiter.as_thread() == nullptr || !waiter.as_thread()->is_blocked()) return {};
  const output::Profile& profile = dump.profile;
  WaitDepth depth;
  for (const output::Index index : std::span(profile.stacks[waiter.stack].locations).subspan(1)) {
    const output::Location& location = profile.locations[index];
    const output::Function& function = profile.functions[location.lines.back().function];
    if (depth.of_system == depth.whole && is_systems(profile, location, function)) {
      depth.of_system += location.lines.size();
    } else if (function.kind != output::code::runtime || !function.system_name.empty()) {
      break;
    }
    depth.whole += location.lines.size();
  }
  return depth;
}

}  // namespace

std::string stack_text(const Waiter& waiter, const Dump& dump, StackStyle style) {
  const unwind::Frames& frames = *waiter.frames;
  const std::vector<const symbols::Naming*> namings = dump.names.of_stack(frames);
  const WaitDepth folded = style.folds_wait ? depth_of_wait(waiter, dump) : WaitDepth();
  std::string text;
  std::vector<std::string> parts;  // of the next line
  std::size_t count = 0;
  for (std::size_t index = 0; index < namings.size(); ++index) {
    for (const symbols::SourceFrame& source : namings[index]->frames) {
      const bool is_kernels_leaf = ++count == 1 && frames[index].code == kernel_code && style.shows_compilation;
      if (is_kernels_leaf || count == folded.of_system || count >= folded.whole)
        parts.push_back(function_text(source, *namings[index], frames[index], dump, style));
      if (count < folded.whole) continue;
      const std::string number = fmt::format("#{}{}", count == folded.whole && count > 1 ? "0-" : "", count - 1);
      text += fmt::format("  {:<4} {}\n", style.shows_compilation ? number : "", fmt::join(parts, " ... "));
      parts.clear();
    }
  }
  if (waiter.end != unwind::WalkEnd::root)
    text += fmt::format("  [incomplete] {}\n", waiter.end ? describe(*waiter.end) : "the thread was not stopped");
  if (const auto origin = waiter.task_kind ? static_cast<const DumpedTask&>(waiter).created_at : std::nullopt) {
    const symbols::Naming& naming = dump.names.of(*origin);
    text +=
        fmt::format("  created by {}\n", function_text(naming.frames.front(), naming, *origin, dump,
                                                       {.shows_compilation = false, .shortens = style.shortens}));
  }
  return text;
}

}  // namespace sampler::cli
