#include "attach/command.h"

#include <fmt/core.h>

#include "attach/windows/process/windows_process.h"

namespace sampler::attach {
namespace {

// So that the C runtime of the command splits it off again. Backslashes are special only before a quote.
std::string quoted_argument(const std::string& argument) {
  if (!argument.empty() && argument.find_first_of(" \t\n\v\"") == std::string::npos) return argument;
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char letter : argument) {
    if (letter == '"') text.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    text += letter;
  }
  return text.append(backslashes, '\\') + '"';
}

}  // namespace

Command::Command(const std::vector<std::string>& arguments) {
  std::wstring line;
  for (const std::string& argument : arguments)
    line += widen((line.empty() ? "" : " ") + quoted_argument(argument));
  STARTUPINFOW start = {.cb = sizeof start,
                        .dwFlags = STARTF_USESTDHANDLES,
                        .hStdInput = ::GetStdHandle(STD_INPUT_HANDLE),
                        .hStdOutput = ::GetStdHandle(STD_OUTPUT_HANDLE),
                        .hStdError = ::GetStdHandle(STD_ERROR_HANDLE)};
  PROCESS_INFORMATION made = {};
  // An ETW session can take seconds to start. The engine lets the command go once it samples.
  if (::CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, CREATE_SUSPENDED, nullptr, nullptr, &start,
                       &made) == FALSE) {
    const DWORD failure = ::GetLastError();
    const bool found = failure != ERROR_FILE_NOT_FOUND && failure != ERROR_PATH_NOT_FOUND;
    throw LaunchError(
        fmt::format("cannot run '{}': {}", arguments.front(), describe_error(failure)),
        found ? "check that it is a program" : "check its name and PATH; a script needs `cmd /c` before it", found);
  }
  id_ = static_cast<ProcessId>(made.dwProcessId);
  process_ = std::make_shared<WindowsProcess>(id_, Handle(made.hProcess), Handle(made.hThread));
}

std::shared_ptr<Process> Command::open(bool /*needs_ptrace*/) { return process_->is_alive() ? process_ : nullptr; }

int Command::wait() {
  const auto& command = static_cast<const WindowsProcess&>(*process_);
  command.let_start();
  HANDLE process = command.handle();
  DWORD status = 0;
  ::WaitForSingleObject(process, INFINITE);
  ::GetExitCodeProcess(process, &status);
  return static_cast<int>(status);
}

}  // namespace sampler::attach
