// Windows cannot copy a process, so a helper is a thread. One that crashes or takes too long is left behind.
#include "symbols/helper_process.h"

#include <future>
#include <thread>
#include <utility>

#include "attach/windows/win32.h"

namespace sampler::symbols {
namespace {

struct Answer {
  HelperProcess::Service service;
  std::optional<std::string> text;
};

thread_local std::promise<Answer>* owed_answer = nullptr;

LONG WINAPI stop_crashed_helper(EXCEPTION_POINTERS* crash) {
  constexpr DWORD is_error = 0xc000'0000;
  if (owed_answer == nullptr || (crash->ExceptionRecord->ExceptionCode & 0xf000'0000) != is_error)
    return EXCEPTION_CONTINUE_SEARCH;
  std::exchange(owed_answer, nullptr)->set_value({});
  for (;;) ::Sleep(INFINITE);
}

}  // namespace

HelperProcess::HelperProcess(std::function<Service()> start, attach::Duration patience)
    : start_(std::move(start)), patience_(patience) {
  [[maybe_unused]] static const void* const handler = ::AddVectoredExceptionHandler(1, stop_crashed_helper);
}

std::optional<std::string> HelperProcess::ask(std::string_view request) {
  std::promise<Answer> promise;
  std::future<Answer> answer = promise.get_future();
  std::thread([promise = std::move(promise), start = start_, service = std::exchange(in_this_process_, {}),
               text = std::string(request)]() mutable {
    ULONG room_for_handler = 64U << 10;
    ::SetThreadStackGuarantee(&room_for_handler);
    owed_answer = &promise;
    Answer made;
    try {
      made.service = service ? std::move(service) : start();
      made.text = made.service(text);
    } catch (const std::exception&) {
      made = {};
    }
    std::exchange(owed_answer, nullptr)->set_value(std::move(made));
  }).detach();
  if (answer.wait_for(patience_) != std::future_status::ready) return std::nullopt;
  Answer got = answer.get();
  in_this_process_ = std::move(got.service);
  return std::move(got.text);
}

void HelperProcess::end() { in_this_process_ = {}; }

attach::Duration HelperProcess::cpu_time() { return {}; }

}  // namespace sampler::symbols
