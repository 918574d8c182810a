#include <fmt/core.h>
#include <re2/re2.h>

#include "cli/flags/flags.h"
#include "cli/recorder/flight_recorder.h"
#include "cli/units.h"
#include "cli/usage_error.h"

namespace sampler::cli::flags {
namespace {

using namespace std::chrono_literals;
using output::Condition;

Condition parse_condition(Text text) {
  static const RE2 cpu(R"((?i) *cpu *>=? *([\d.]+ *%)(?: +for +(\S.*?))? *)");
  static const RE2 stall(R"((?i) *stall *>=? *(\d[\w. ]*[a-z]) *)");
  std::string limit;
  std::string time;
  if (RE2::FullMatch(text, cpu, &limit, &time)) {
    return {Condition::Kind::cpu, time.empty() ? 0 : parse_duration("--when", time, false).count(),
            parse_share("--when", limit, 0.1, 100'000), text};
  }
  if (RE2::FullMatch(text, stall, &time))
    return {Condition::Kind::stall, parse_duration("--when", time, false).count(), 0, text};
  throw UsageError(
      fmt::format("--when '{}' is not a condition", text),
      fmt::format("{}, like 'cpu>80%', 'cpu>150% for 5s' or 'stall>200ms'",
                  text.find('>') == std::string::npos ? "write it in quotes"
                                                      : "name cpu or stall, and give the limit a unit"));
}

void complete_condition(Condition& condition, RecordOptions& options, bool mode_is_given) {
  const attach::Duration period = options.sampling.period;
  if (condition.time == 0) condition.time = std::max<attach::Duration>(200ms, 20 * period).count();
  if (condition.time < std::max<attach::Duration>(10ms, 3 * period).count()) {
    throw UsageError(fmt::format("--when '{}' is too brief to be seen", condition.text),
                     "choose at least 10ms, and at least three periods of --rate");
  }
  if (condition.time >= options.flight.last.value().count()) {
    throw UsageError(fmt::format("--last is too short for --when '{}'", condition.text),
                     fmt::format("keep more than {}, so that the profile shows what led up to it",
                                 format_time(output::in_seconds(condition.time))));
  }
  if (condition.kind != Condition::Kind::stall) return;
  if (mode_is_given && options.sampling.mode == attach::Mode::cpu)
    throw UsageError(fmt::format("--when '{}' needs to see waits", condition.text),
                     "leave --mode out, or use --mode wall");
  options.sampling.mode = attach::Mode::wall;
}

}  // namespace

void add_flight_options(CLI::App& command, FlightOptions& flight) {
  add_value(command, "--last", "TIME", "Keep only this much in memory; it is written at the end and on SIGUSR1",
            [&](Text text) { flight.last = parse_duration("--last", text, false); });
  add_each(command, "--when", "CONDITION", "With --last, write into the -o folder on 'cpu>80%' or 'stall>200ms'",
           [&](Text text) { flight.conditions.push_back(parse_condition(text)); });
}

void complete_flight_options(RecordOptions& options, bool mode_is_given) {
  FlightOptions& flight = options.flight;
  if (!flight.last && !flight.conditions.empty())
    throw UsageError("--when needs --last", "say how much to keep before the trouble, as in --last 30s");
  if (!flight.last) return;
  if (options.sampling.every)
    throw UsageError("--last keeps only the end of a recording, and --every keeps all of it",
                     "leave one of them out");
  if (*flight.last < std::max<attach::Duration>(100ms, options.sampling.period))
    throw UsageError("--last is too short", "choose at least 100ms, and at least the period of --rate");
  for (Condition& condition : flight.conditions) complete_condition(condition, options, mode_is_given);
  options.sampling.every = FlightRecorder::interval_for(options);
}

}  // namespace sampler::cli::flags
