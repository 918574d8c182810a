// On Windows a helper is a thread. One that crashes or takes too long is left behind.
#include "symbols/helper_process.h"

#include <memory>
#include <utility>

#include "attach/windows/process/win32.h"

namespace sampler::symbols {
namespace {

struct Job {
  std::function<HelperService()> start;
  HelperService service;
  std::string request;
  std::optional<std::string> answer;
};

const DWORD helper_mark = ::TlsAlloc();

LONG WINAPI end_crashed_helper(EXCEPTION_POINTERS* crash) {
  constexpr DWORD is_error = 0xc000'0000;
  if ((crash->ExceptionRecord->ExceptionCode & 0xf000'0000) == is_error && ::TlsGetValue(helper_mark) != nullptr)
    ::ExitThread(1);
  return EXCEPTION_CONTINUE_SEARCH;
}

DWORD WINAPI do_job(void* address) {
  Job& job = *static_cast<Job*>(address);
  ULONG room_for_handler = 64U << 10;
  ::SetThreadStackGuarantee(&room_for_handler);
  ::TlsSetValue(helper_mark, &job);
  try {
    if (!job.service) job.service = job.start();
    job.answer = job.service(job.request);
  } catch (const std::exception&) {
    job.service = {};
  }
  return 0;
}

}  // namespace

std::optional<std::string> HelperProcess::ask(std::string_view request) {
  [[maybe_unused]] static const void* const handler = ::AddVectoredExceptionHandler(1, end_crashed_helper);
  const auto start = [&program = program_, files = files_, find = find_] { return program.start(files, find); };
  auto job = std::make_unique<Job>(Job{start, std::exchange(in_this_process_, {}), std::string(request)});
  const attach::Handle thread = attach::own(::CreateThread(nullptr, 0, do_job, job.get(), 0, nullptr));
  if (!thread) return std::nullopt;
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(patience_).count();
  DWORD status = 1;
  if (::WaitForSingleObject(thread.get(), static_cast<DWORD>(milliseconds)) == WAIT_OBJECT_0)
    ::GetExitCodeThread(thread.get(), &status);
  if (status != 0) {
    // It is still in use, or in no state to be freed.
    [[maybe_unused]] const Job* const left = job.release();
    return std::nullopt;
  }
  in_this_process_ = std::move(job->service);
  return std::move(job->answer);
}

void HelperProcess::warm_up() {}

void HelperProcess::end() { in_this_process_ = {}; }

attach::Duration HelperProcess::cpu_time() { return {}; }

}  // namespace sampler::symbols
