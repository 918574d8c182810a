#include <fmt/core.h>

#include "cli/flags/flags.h"
#include "cli/units.h"
#include "cli/usage_error.h"
#include "output/io/text_file.h"
#include "output/profile/measures.h"

namespace sampler::cli::flags {
namespace {

attach::Mode parse_mode(Text text) {
  if (text == "cpu") return attach::Mode::cpu;
  if (text == "wall") return attach::Mode::wall;
  throw UsageError(fmt::format("there is no mode '{}'", text), "use --mode cpu or --mode wall");
}

// Null if there is no such event.
bool* switch_of(std::string_view name, unwind::RuntimeOptions& events) {
  return name == "gc"                        ? &events.collections
         : name == output::event::alloc      ? &events.allocations
         : name == output::event::exceptions ? &events.exceptions
         : name == output::event::contention ? &events.contention
                                             : nullptr;
}

void parse_events(std::string_view list, unwind::RuntimeOptions& events) {
  events.collections = list != "none";
  events.allocations = events.exceptions = events.contention = false;
  for (std::size_t start = 0; start <= list.size();) {
    const std::string_view item = list.substr(start, list.find(',', start) - start);
    const std::string_view name = output::trimmed(item);
    start += item.size() + 1;
    bool* wanted = switch_of(name, events);
    if (wanted != nullptr) *wanted = true;
    if (wanted != nullptr || list == "none") continue;
    throw UsageError(fmt::format("there is no event '{}' for --events", name),
                     "give some of gc,alloc,exceptions,contention, or none alone");
  }
}

attach::Duration parse_frequency(Text text) {
  if (!text.empty() && text.find_first_not_of("0123456789.") == std::string::npos) return parse_rate(text + "Hz");
  if (CLI::detail::to_lower(text).ends_with("hz")) return parse_rate(text);
  throw UsageError(fmt::format("-F '{}' is not a frequency", text), "give the samples in a second, as in -F 99");
}

}  // namespace

// What is to be shown is recorded too.
void record_measure(RecordOptions& options) {
  const std::string& name = options.output.text.measure;
  const char* time = options.sampling.mode == attach::Mode::cpu ? "cpu" : "wall";
  if (name.empty() || name == time) return;
  if (output::event_measure_named(name) == nullptr) {
    throw UsageError(fmt::format("this recording will have no measure '{}'", name),
                     fmt::format("choose one of: {}, alloc, exceptions, contention", time));
  }
  *switch_of(name, options.runtimes) = true;
}

std::vector<std::string> add_sample_flags(CLI::App& command, RecordOptions& options) {
  attach::SamplingOptions& sampling = options.sampling;
  add_value(command, "-r,--rate", "RATE",
            "A period (250us, 1ms) or a frequency (99Hz); default 1ms, and 5ms with --all",
            [&](Text text) { sampling.period = parse_rate(text); });
  add_value(command, "-F,--freq", "HZ", "The same as a bare frequency, as perf takes it", [&](Text text) {
    sampling.period = parse_frequency(text);
  })->excludes("--rate");
  add_value(command, "--mode", "MODE", "cpu (default): where CPU time goes; wall: running or blocked",
            [&](Text text) { sampling.mode = parse_mode(text); });
  add_value(command, "--engine", "NAME", attach::engine_choices(), [&](Text text) { options.engine = text; });
  add_value(command, "--max-overhead", "P%",
            "The largest share of its time that a thread may be stopped; default 10%",
            [&](Text text) { sampling.max_overhead = parse_share("--max-overhead", text); });
  add_value(command, "--events", "LIST",
            ".NET's events to record with their stacks: alloc, exceptions, contention; none leaves out gc too",
            [&](Text text) { parse_events(text, options.runtimes); });
  command.add_flag("--kernel", sampling.kernel_frames, "In cpu mode, add the kernel's frames");
  return {"--rate", "--freq", "--mode", "--engine", "--max-overhead", "--events", "--kernel"};
}

}  // namespace sampler::cli::flags
