#include "attach/windows/suspend/thread_reader.h"

#include "attach/windows/process/resume_keeper.h"

namespace sampler::attach {
namespace {

Registers registers_of(const CONTEXT& from) {
  const std::array<DWORD64, reg::count> values = {from.Rax, from.Rdx, from.Rcx, from.Rbx, from.Rsi, from.Rdi,
                                                  from.Rbp, from.Rsp, from.R8,  from.R9,  from.R10, from.R11,
                                                  from.R12, from.R13, from.R14, from.R15, from.Rip};
  Registers registers;
  for (unsigned number = 0; number < values.size(); ++number) registers.set(number, values[number]);
  return registers;
}

}  // namespace

std::unique_ptr<ThreadReader> ThreadReader::open(const WindowsProcess& process, ThreadId id) {
  Handle handle(
      ::OpenThread(THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | THREAD_QUERY_INFORMATION | SYNCHRONIZE, FALSE, id));
  // Its id may have gone to another process's thread since it was listed.
  if (!handle || static_cast<ProcessId>(::GetProcessIdOfThread(handle.get())) != process.id()) return nullptr;
  return std::make_unique<ThreadReader>(process, id, std::move(handle));
}

ThreadLabel ThreadReader::label() const {
  static const auto describe =
      find_function<HRESULT(WINAPI*)(HANDLE, PWSTR*)>(L"kernelbase.dll", "GetThreadDescription");
  ThreadLabel label = {process_.id(), id_, process_.name(), process_.name()};
  PWSTR name = nullptr;
  if (describe == nullptr || FAILED(describe(handle_.get(), &name))) return label;
  if (*name != L'\0') label.thread_name = narrow(std::wstring_view(name).substr(0, 1024));
  ::LocalFree(name);
  return label;
}

Duration ThreadReader::cpu_time() const {
  std::array<FILETIME, 4> times{};
  ::GetThreadTimes(handle_.get(), times.data(), &times[1], &times[2], &times[3]);
  return duration_of(times[2]) + duration_of(times[3]);
}

std::optional<std::uint64_t> ThreadReader::cycles() const {
  static bool is_there = true;
  ULONG64 count = 0;
  if (is_there && ::QueryThreadCycleTime(handle_.get(), &count) != FALSE) return count;
  is_there = is_there && ::GetLastError() != ERROR_CALL_NOT_IMPLEMENTED;
  return std::nullopt;
}

// A stack that is not where it was is looked up while the thread runs, and then tried again.
std::optional<ThreadReader::Capture> ThreadReader::capture(const Feedback::ForThread& feedback) {
  static std::vector<std::uint8_t> room(max_stack_bytes);
  Capture made;
  for (int tries = 0; tries < 3; ++tries) {
    CONTEXT context = {};
    context.ContextFlags =
        CONTEXT_CONTROL | CONTEXT_INTEGER;  // NOLINT(misc-redundant-expression): both name the CPU
    std::size_t copied = 0;
    made.snapshot.time = Clock::now();
    {
      const Suspension suspension(handle_.get(), id_);
      if (!suspension || ::GetThreadContext(handle_.get(), &context) == FALSE) return std::nullopt;
      made.was_suspended_already = suspension.was_suspended_already();
      // A thread's own stack ends with its memory. A fiber's may lie in a large heap.
      const std::uint64_t rest =
          context.Rsp >= stack_start_ && context.Rsp < stack_end_ ? stack_end_ - context.Rsp : 0;
      copied = process_.read_memory(context.Rsp,
                                    std::span(room).first(rest > max_stack_bytes ? feedback.reach() : rest));
    }
    made.held += Clock::now() - made.snapshot.time;
    made.snapshot.registers = registers_of(context);
    if (copied > 0) {
      made.snapshot.stack = {{context.Rsp, {room.data(), room.data() + copied}, stack_end_}};
      break;
    }
    MEMORY_BASIC_INFORMATION memory = {};
    if (::VirtualQueryEx(process_.handle(), reinterpret_cast<void*>(context.Rsp), &memory, sizeof memory) == 0)
      break;
    stack_start_ = reinterpret_cast<std::uint64_t>(memory.AllocationBase);
    stack_end_ = reinterpret_cast<std::uint64_t>(memory.BaseAddress) + memory.RegionSize;
  }
  return made;
}

}  // namespace sampler::attach
