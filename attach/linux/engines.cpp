#include <sys/utsname.h>

#include "attach/engine.h"
#include "attach/linux/kernel/cpu_clock.h"
#include "attach/linux/sampling/tick_engine.h"

namespace sampler::attach {

std::vector<std::unique_ptr<Engine>> available_engines() {
  std::vector<std::unique_ptr<Engine>> engines;
  engines.push_back(std::make_unique<TickEngine>("auto", CaptureMethod::either));
  engines.push_back(std::make_unique<TickEngine>("ptrace", CaptureMethod::stops));
  engines.push_back(std::make_unique<TickEngine>("perf", CaptureMethod::events));
  return engines;
}

const char* engine_choices() { return "auto (default), ptrace (stops threads) or perf (never does)"; }

Duration own_cpu_time() { return read_cpu_clock(CLOCK_PROCESS_CPUTIME_ID).value_or(Duration()); }

std::string host_name() {
  utsname system = {};
  return ::uname(&system) == 0 ? system.nodename : "";
}

}  // namespace sampler::attach
