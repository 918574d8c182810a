#include "cli/terminal.h"

#include <fmt/core.h>

#include "attach/windows/process/win32.h"

namespace sampler::cli {

// An older console goes to the next line as soon as its last column is filled.
std::size_t terminal_width(Stream stream) {
  CONSOLE_SCREEN_BUFFER_INFO console = {};
  if (::GetConsoleScreenBufferInfo(::GetStdHandle(stream == Stream::out ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE),
                                   &console) == FALSE)
    return 0;
  return console.srWindow.Right - console.srWindow.Left;
}

// Not through the stream, which blocks while text is selected.
void show_status_line(std::string_view line) {
  HANDLE out = ::GetStdHandle(STD_ERROR_HANDLE);
  const std::size_t width = terminal_width();
  CONSOLE_SCREEN_BUFFER_INFO console = {};
  if (width == 0 || ::GetConsoleScreenBufferInfo(out, &console) == FALSE) return;
  const std::wstring text = attach::widen(fmt::format("{:<{}}", line.substr(0, width), width));
  DWORD written = 0;
  ::WriteConsoleOutputCharacterW(out, text.data(), static_cast<DWORD>(text.size()), {0, console.dwCursorPosition.Y},
                                 &written);
}

}  // namespace sampler::cli
