#include "attach/windows/process/resume_keeper.h"

#include <fmt/core.h>

#include <atomic>
#include <csignal>
#include <mutex>

namespace sampler::attach {
namespace {

constexpr std::string_view keeper_flag = "--keep-threads-for";

struct Shared {
  std::atomic<bool> keeper_is_ready;
  std::atomic<DWORD> held_thread;
  std::atomic<DWORD> unstarted_thread;
};

Shared without_keeper;
Shared* shared = &without_keeper;
std::atomic<HANDLE> held = nullptr;
std::atomic<DWORD> holder = 0;
std::atomic<bool> is_crashing = false;
std::atomic<std::function<void()>*> crash_action = nullptr;

// The handle stays open, as the name lives no longer than that.
Shared* share_memory(DWORD sampler) {
  const std::wstring name = widen(fmt::format("Local\\sampler-keeper-{}", sampler));
  HANDLE section =
      ::CreateFileMappingW(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE, 0, sizeof(Shared), name.c_str());
  return section != nullptr ? static_cast<Shared*>(::MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, 0)) : nullptr;
}

void resume() {
  if (HANDLE thread = held.exchange(nullptr)) ::ResumeThread(thread);
  shared->held_thread = 0;
  holder = 0;
}

// Error reporting may keep a crashed process for minutes, so the keeper would come too late.
void clean_up() {
  if (is_crashing.exchange(true)) return;
  for (int left = 1000; left > 0 && holder != 0 && holder != ::GetCurrentThreadId(); --left) ::Sleep(1);
  resume();
  if (const auto* action = crash_action.exchange(nullptr)) (*action)();
}

void catch_crashes() {
  static LPTOP_LEVEL_EXCEPTION_FILTER earlier = nullptr;
  static std::once_flag once;
  std::call_once(once, [] {
    earlier = ::SetUnhandledExceptionFilter([](EXCEPTION_POINTERS* crash) -> LONG {
      clean_up();
      return earlier != nullptr ? earlier(crash) : EXCEPTION_CONTINUE_SEARCH;
    });
    std::signal(SIGABRT, [](int) { clean_up(); });
  });
}

bool launch_keeper() {
  Shared* memory = share_memory(::GetCurrentProcessId());
  if (memory == nullptr) return false;
  std::wstring program(32'768, L'\0');
  program.resize(::GetModuleFileNameW(nullptr, program.data(), static_cast<DWORD>(program.size())));
  std::wstring line = widen(fmt::format("sampler {} {}", keeper_flag, ::GetCurrentProcessId()));
  STARTUPINFOW start = {sizeof start};
  PROCESS_INFORMATION made = {};
  const auto create = [&](DWORD flags) {
    return ::CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, FALSE, DETACHED_PROCESS | flags,
                            nullptr, nullptr, &start, &made) != FALSE;
  };
  // Outside our job if that is allowed, since a job's processes are ended together.
  if (!create(CREATE_BREAKAWAY_FROM_JOB) && !create(0)) return false;
  const Handle process(made.hProcess);
  const Handle thread(made.hThread);
  shared = memory;
  for (int left = 2000;
       left > 0 && !memory->keeper_is_ready && ::WaitForSingleObject(made.hProcess, 5) == WAIT_TIMEOUT; --left) {
  }
  return memory->keeper_is_ready;
}

}  // namespace

bool start_keeper() {
  catch_crashes();
  static const bool has_keeper = launch_keeper();
  return has_keeper;
}

bool serve_as_keeper(std::span<const std::string> arguments) {
  if (arguments.size() != 3 || arguments[1] != keeper_flag) return false;
  const DWORD id = std::strtoul(arguments[2].c_str(), nullptr, 10);
  const Handle sampler(::OpenProcess(SYNCHRONIZE, FALSE, id));
  Shared* memory = sampler ? share_memory(id) : nullptr;
  if (memory == nullptr) return true;
  enable_privilege(SE_DEBUG_NAME);
  memory->keeper_is_ready = true;
  ::WaitForSingleObject(sampler.get(), INFINITE);
  for (const DWORD left : {memory->held_thread.load(), memory->unstarted_thread.load()}) {
    if (const Handle thread{::OpenThread(THREAD_SUSPEND_RESUME, FALSE, left)}) ::ResumeThread(thread.get());
  }
  return true;
}

void note_unstarted_thread(DWORD id) { shared->unstarted_thread = id; }

void also_on_crash(std::function<void()> action) {
  catch_crashes();
  delete crash_action.exchange(action ? new std::function(std::move(action)) : nullptr);
}

Suspension::Suspension(HANDLE thread, ThreadId id) {
  holder = ::GetCurrentThreadId();
  if (is_crashing) return;
  shared->held_thread = id;
  count_before_ = ::SuspendThread(thread);
  if (count_before_ != failed) held = thread;
}

Suspension::~Suspension() { resume(); }

}  // namespace sampler::attach
