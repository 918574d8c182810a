#include "attach/windows/trace_calls.h"

#include "attach/base/error.h"
#include "attach/windows/process/resume_keeper.h"
#include "attach/windows/process/windows_process.h"
// After windows.h.
#include <evntrace.h>
// After evntrace.h.
#include <evntcons.h>
#include <fmt/core.h>

#include <atomic>
#include <bit>

namespace sampler::attach {
namespace {

using etw::Provider;

constexpr ULONG processes_threads_images =
    EVENT_TRACE_FLAG_PROCESS | EVENT_TRACE_FLAG_THREAD | EVENT_TRACE_FLAG_IMAGE_LOAD;

void check(ULONG result, const char* call) {
  if (result == ERROR_SUCCESS) return;
  throw Error(fmt::format("{} failed: {}", call, describe_error(result)),
              result == ERROR_ACCESS_DENIED         ? "run sampler as an administrator"
              : result == ERROR_NO_SYSTEM_RESOURCES ? "end another kernel session; `logman query -ets` lists them"
                                                    : "--engine suspend does without ETW");
}

// The calls write two names after the structure.
struct Properties {
  Properties() {
    fields.Wnode.BufferSize = sizeof *this;
    fields.Wnode.Flags = WNODE_FLAG_TRACED_GUID;
    fields.LoggerNameOffset = offsetof(Properties, session);
  }

  EVENT_TRACE_PROPERTIES fields = {};
  std::array<wchar_t, 1024> session{};
  std::array<wchar_t, 1024> file{};
};

class WindowsTraceCalls final : public etw::TraceCalls {
 public:
  void claim() override {
    if (!enable_privilege(SE_SYSTEM_PROFILE_NAME))
      throw Error("it needs the right to profile the system", "run sampler as an administrator");
    lock_.reset(::CreateMutexW(nullptr, FALSE, L"Global\\sampler-etw"));
    const DWORD waited = lock_ ? ::WaitForSingleObject(lock_.get(), 0) : WAIT_FAILED;
    if (waited != WAIT_OBJECT_0 && waited != WAIT_ABANDONED)
      throw Error("another sampler is using it", "wait until that has ended");
  }

  std::vector<std::string> session_names() override {
    std::vector<Properties> sessions;
    ULONG count = 64;
    for (ULONG result = ERROR_MORE_DATA; result == ERROR_MORE_DATA && count > sessions.size();) {
      sessions.assign(count, {});
      std::vector<EVENT_TRACE_PROPERTIES*> pointers;
      for (Properties& session : sessions) {
        session.fields.LogFileNameOffset = offsetof(Properties, file);
        pointers.push_back(&session.fields);
      }
      result = ::QueryAllTracesW(pointers.data(), count, &count);
      if (result != ERROR_MORE_DATA) check(result, "QueryAllTraces");
    }
    std::vector<std::string> names;
    for (const Properties& session : std::span(sessions).first(count))
      names.push_back(narrow(session.session.data()));
    return names;
  }

  Duration interval() override {
    const auto query = find_function<decltype(&::TraceQueryInformation)>(L"advapi32.dll", "TraceQueryInformation");
    TRACE_PROFILE_INTERVAL timer = {};
    ULONG size = 0;
    check(query != nullptr ? query(0, TraceSampledProfileIntervalInfo, &timer, sizeof timer, &size)
                           : ERROR_CALL_NOT_IMPLEMENTED,
          "TraceQueryInformation");
    return timer.Interval * Duration(100);
  }

  void set_interval(Duration interval) override {
    TRACE_PROFILE_INTERVAL timer = {0, static_cast<ULONG>(interval.count() / 100)};
    check(::TraceSetInformation(0, TraceSampledProfileIntervalInfo, &timer, sizeof timer), "setting the interval");
  }

  void start(const std::string& name) override {
    constexpr ULONG performance_counter = 1;
    Properties properties;
    EVENT_TRACE_PROPERTIES& fields = properties.fields;
    fields.Wnode.ClientContext = performance_counter;
    fields.LogFileMode = EVENT_TRACE_REAL_TIME_MODE | EVENT_TRACE_SYSTEM_LOGGER_MODE;
    fields.EnableFlags = processes_threads_images | EVENT_TRACE_FLAG_NO_SYSCONFIG;
    // No buffer can be added in the interrupt that takes a sample.
    fields.BufferSize = 64;
    fields.MinimumBuffers = fields.MaximumBuffers = 1024;
    fields.FlushTimer = 1;
    name_ = widen(name);
    check(::StartTraceW(&session_, name_.c_str(), &fields), "StartTrace");
  }

  void start_sampling() override {
    CLASSIC_EVENT_ID samples = {std::bit_cast<GUID>(etw::guid_of(Provider::perf_info)), etw::opcode::sample};
    check(::TraceSetInformation(session_, TraceStackTracingInfo, &samples, sizeof samples), "asking for stacks");
    Properties properties;
    properties.fields.LogFileMode = EVENT_TRACE_REAL_TIME_MODE;
    properties.fields.EnableFlags =
        processes_threads_images | EVENT_TRACE_FLAG_NO_SYSCONFIG | EVENT_TRACE_FLAG_PROFILE;
    check(::ControlTraceW(session_, nullptr, &properties.fields, EVENT_TRACE_CONTROL_UPDATE), "asking for samples");
  }

  void enable(Provider provider, std::uint64_t keywords, std::optional<ProcessId> process) override {
    constexpr ULONG by_process_id = 0x8000'0004;
    const auto id = static_cast<ULONG>(process.value_or(0));
    EVENT_FILTER_DESCRIPTOR filter = {reinterpret_cast<ULONGLONG>(&id), sizeof id, by_process_id};
    ENABLE_TRACE_PARAMETERS parameters = {
        .Version = ENABLE_TRACE_PARAMETERS_VERSION_2, .EnableFilterDesc = &filter, .FilterDescCount = 1};
    const auto guid = std::bit_cast<GUID>(etw::guid_of(provider));
    // It waits for the runtime to list its methods, so that they are known before the first sample.
    const ULONG result = ::EnableTraceEx2(session_, &guid, EVENT_CONTROL_CODE_ENABLE_PROVIDER, TRACE_LEVEL_VERBOSE,
                                          keywords, 0, 2000, process ? &parameters : nullptr);
    if (result != ERROR_TIMEOUT) check(result, "EnableTraceEx2");
  }

  etw::Losses losses() override {
    Properties properties;
    properties.fields.LogFileNameOffset = offsetof(Properties, file);
    check(::ControlTraceW(session_, nullptr, &properties.fields, EVENT_TRACE_CONTROL_QUERY),
          "querying the session");
    return {properties.fields.EventsLost, properties.fields.RealTimeBuffersLost};
  }

  void stop(const std::string& name) override {
    Properties properties;
    properties.fields.LogFileNameOffset = offsetof(Properties, file);
    const ULONG result = ::ControlTraceW(0, widen(name).c_str(), &properties.fields, EVENT_TRACE_CONTROL_STOP);
    if (result != ERROR_MORE_DATA && result != ERROR_WMI_INSTANCE_NOT_FOUND && result != ERROR_ACTIVE_CONNECTIONS)
      check(result, "stopping the session");
  }

  void open() override {
    EVENT_TRACE_LOGFILEW source = {};
    source.LoggerName = name_.data();
    source.ProcessTraceMode =
        PROCESS_TRACE_MODE_REAL_TIME | PROCESS_TRACE_MODE_EVENT_RECORD | PROCESS_TRACE_MODE_RAW_TIMESTAMP;
    source.EventRecordCallback = [](EVENT_RECORD* record) noexcept {
      static_cast<WindowsTraceCalls*>(record->UserContext)->pass_on(*record);
    };
    source.Context = this;
    consumer_ = ::OpenTraceW(&source);
    if (consumer_ == INVALID_PROCESSTRACE_HANDLE) check(::GetLastError(), "OpenTrace");
  }

  void consume(const std::function<void(etw::Event)>& take) override {
    take_ = &take;
    TRACEHANDLE consumer = consumer_;
    const ULONG result = ::ProcessTrace(&consumer, 1, nullptr, nullptr);
    if (result != ERROR_CANCELLED) check(result, "ProcessTrace");
  }

  void close() override {
    if (const TRACEHANDLE consumer = consumer_.exchange(INVALID_PROCESSTRACE_HANDLE);
        consumer != INVALID_PROCESSTRACE_HANDLE)
      ::CloseTrace(consumer);
  }

  void let_start(const Process& target) override { static_cast<const WindowsProcess&>(target).let_start(); }
  etw::Stamp now() override { return read(::QueryPerformanceCounter); }
  std::int64_t frequency() override { return read(::QueryPerformanceFrequency); }
  void on_crash(std::function<void()> action) override { also_on_crash(std::move(action)); }

 private:
  static std::int64_t read(BOOL(WINAPI* query)(LARGE_INTEGER*)) {
    LARGE_INTEGER value = {};
    query(&value);
    return value.QuadPart;
  }

  void pass_on(const EVENT_RECORD& record) const {
    const EVENT_HEADER& header = record.EventHeader;
    Provider provider = etw::provider_of(std::bit_cast<etw::Guid>(header.ProviderId));
    const bool is_clr = provider == Provider::clr || provider == Provider::clr_rundown;
    const std::uint16_t id = is_clr ? header.EventDescriptor.Id : header.EventDescriptor.Opcode;
    if (provider == Provider::process && id == etw::opcode::image_load) provider = Provider::image;
    if (!etw::is_needed(provider, id)) return;
    const auto* payload = static_cast<const std::uint8_t*>(record.UserData);
    (*take_)({provider,
              header.EventDescriptor.Version,
              static_cast<std::uint8_t>((header.Flags & EVENT_HEADER_FLAG_32_BIT_HEADER) != 0 ? 4 : 8),
              id,
              static_cast<ProcessId>(header.ProcessId),
              static_cast<ThreadId>(header.ThreadId),
              header.TimeStamp.QuadPart,
              {payload, payload + record.UserDataLength}});
  }

  Handle lock_;
  std::wstring name_;
  TRACEHANDLE session_ = 0;
  std::atomic<TRACEHANDLE> consumer_ = INVALID_PROCESSTRACE_HANDLE;
  const std::function<void(etw::Event)>* take_ = nullptr;
};

}  // namespace

std::unique_ptr<etw::TraceCalls> windows_trace_calls() { return std::make_unique<WindowsTraceCalls>(); }

}  // namespace sampler::attach
