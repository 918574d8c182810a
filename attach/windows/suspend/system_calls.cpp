#include "attach/windows/suspend/system_calls.h"

#include <map>

#include "attach/windows/process/win32.h"

namespace sampler::attach {
namespace {

std::map<std::uint64_t, SystemCall> find_stubs() {
  std::map<std::uint64_t, SystemCall> stubs;
  const auto add = [&](const wchar_t* library, bool only_waits, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (void* stub = find_in_system_library(library, name))
        stubs[reinterpret_cast<std::uint64_t>(stub)] = {name, only_waits};
    }
  };
  add(L"ntdll.dll", true,
      {"NtDelayExecution", "NtRemoveIoCompletion", "NtRemoveIoCompletionEx", "NtReplyWaitReceivePort",
       "NtSignalAndWaitForSingleObject", "NtWaitForAlertByThreadId", "NtWaitForKeyedEvent",
       "NtWaitForMultipleObjects", "NtWaitForSingleObject", "NtWaitForWorkViaWorkerFactory",
       "NtAlpcSendWaitReceivePort"});
  add(L"ntdll.dll", false,
      {"NtCreateFile", "NtDeviceIoControlFile", "NtFlushBuffersFile", "NtFsControlFile", "NtLockFile", "NtReadFile",
       "NtWriteFile"});
  add(L"win32u.dll", true, {"NtUserGetMessage", "NtUserMsgWaitForMultipleObjectsEx", "NtUserWaitMessage"});
  return stubs;
}

}  // namespace

const SystemCall* blocking_call_at(std::uint64_t pc) {
  constexpr std::uint64_t stub_size = 32;
  // What comes before this has not yet entered the kernel.
  constexpr std::uint64_t after_entry = 20;
  static const std::map<std::uint64_t, SystemCall> stubs = find_stubs();
  const auto stub = stubs.upper_bound(pc - stub_size);
  return stub != stubs.end() && stub->first + after_entry <= pc ? &stub->second : nullptr;
}

}  // namespace sampler::attach
