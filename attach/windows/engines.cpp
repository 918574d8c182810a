#include "attach/etw/etw_engine.h"
#include "attach/windows/process/win32.h"
#include "attach/windows/suspend/suspend_engine.h"
#include "attach/windows/trace_calls.h"

namespace sampler::attach {

std::vector<std::unique_ptr<Engine>> available_engines() {
  std::vector<std::unique_ptr<Engine>> engines;
  for (const char* name : {"auto", "etw"})
    engines.push_back(
        std::make_unique<etw::EtwEngine>(name, windows_trace_calls(), std::make_unique<SuspendEngine>()));
  engines.push_back(std::make_unique<SuspendEngine>());
  return engines;
}

const char* engine_choices() { return "auto (default), etw (needs an administrator) or suspend (stops threads)"; }

Duration own_cpu_time() {
  std::array<FILETIME, 4> times{};
  ::GetProcessTimes(::GetCurrentProcess(), times.data(), &times[1], &times[2], &times[3]);
  return duration_of(times[2]) + duration_of(times[3]);
}

std::string host_name() {
  std::array<wchar_t, 256> name{};
  auto size = static_cast<DWORD>(name.size());
  return ::GetComputerNameExW(ComputerNameDnsHostname, name.data(), &size) != 0 ? narrow({name.data(), size}) : "";
}

}  // namespace sampler::attach
