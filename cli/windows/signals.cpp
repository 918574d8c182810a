#include "cli/signals.h"

#include "attach/windows/process/win32.h"

namespace sampler::cli {
namespace {

std::atomic<bool> stop = false;
std::atomic<bool> save = false;

// When the console closes, the program ends as soon as this returns. It has about five seconds to end by itself.
BOOL WINAPI on_console_event(DWORD event) {
  stop = true;
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) ::Sleep(INFINITE);
  return TRUE;
}

}  // namespace

void catch_stop_signals(bool keep_ignored) {
  [[maybe_unused]] static const BOOL is_set = ::SetConsoleCtrlHandler(on_console_event, TRUE);
  if (!keep_ignored) ::SetConsoleCtrlHandler(nullptr, FALSE);
}

std::atomic<bool>& stop_requested() { return stop; }
std::atomic<bool>& save_requested() { return save; }

// Windows has no signal to ask for a profile, its console tells the command itself, and a failed write ends
// nothing.
void catch_save_signal(bool /*keep_ignored*/) {}
void forward_stop_signals(attach::ProcessId /*command*/) {}
void survive_failed_writes() {}
void end_with_reader() {}

std::thread start_background_thread(std::function<void()> work) { return std::thread(std::move(work)); }

}  // namespace sampler::cli
