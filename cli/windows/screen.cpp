#include "cli/screen.h"

#include <array>

#include "attach/windows/process/win32.h"
#include "cli/usage_error.h"

namespace sampler::cli {

// The console goes back to its own buffer when this one is closed, however the program ends.
struct Screen::State {
  attach::Handle buffer;
  WORD colours = 0;

  SMALL_RECT window() const {
    CONSOLE_SCREEN_BUFFER_INFO console = {};
    ::GetConsoleScreenBufferInfo(buffer.get(), &console);
    return console.srWindow;
  }
};

void Screen::check() {
  DWORD mode = 0;
  if (::GetConsoleMode(::GetStdHandle(STD_INPUT_HANDLE), &mode) == FALSE ||
      ::GetConsoleMode(::GetStdHandle(STD_OUTPUT_HANDLE), &mode) == FALSE)
    throw UsageError("`top` needs a console on stdin and stdout",
                     "from a script, use `sampler attach PID -d 5s` and `sampler report`");
}

Screen::Screen() : state_(std::make_unique<State>()) {
  CONSOLE_SCREEN_BUFFER_INFO console = {};
  ::GetConsoleScreenBufferInfo(::GetStdHandle(STD_OUTPUT_HANDLE), &console);
  state_->colours = console.wAttributes;
  state_->buffer = attach::own(::CreateConsoleScreenBuffer(
      GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr, CONSOLE_TEXTMODE_BUFFER, nullptr));
  const CONSOLE_CURSOR_INFO hidden = {1, FALSE};
  ::SetConsoleCursorInfo(state_->buffer.get(), &hidden);
  ::SetConsoleActiveScreenBuffer(state_->buffer.get());
}

Screen::~Screen() { ::SetConsoleActiveScreenBuffer(::GetStdHandle(STD_OUTPUT_HANDLE)); }

std::size_t Screen::height() const {
  const SMALL_RECT window = state_->window();
  return window.Bottom - window.Top + 1;
}

std::size_t Screen::width() const {
  const SMALL_RECT window = state_->window();
  return window.Right - window.Left + 1;
}

void Screen::draw(const std::vector<Line>& lines) {
  SMALL_RECT window = state_->window();
  const COORD size = {static_cast<SHORT>(window.Right - window.Left + 1),
                      static_cast<SHORT>(window.Bottom - window.Top + 1)};
  const WORD plain = state_->colours;
  const std::array<int, 4> looks = {plain, plain | FOREGROUND_INTENSITY, (plain & 0xf0) | FOREGROUND_INTENSITY,
                                    (plain & 15) << 4 | (plain >> 4 & 15)};
  std::vector<CHAR_INFO> cells;
  for (std::size_t row = 0; row < static_cast<std::size_t>(size.Y); ++row) {
    const Line line = row < lines.size() ? lines[row] : Line();
    std::wstring text = attach::widen(line.text);
    text.resize(size.X, L' ');
    for (const wchar_t letter : text)
      cells.push_back({{letter}, static_cast<WORD>(looks.at(static_cast<std::size_t>(line.look)))});
  }
  ::WriteConsoleOutputW(state_->buffer.get(), cells.data(), size, {}, &window);
}

int Screen::read_key() {
  HANDLE keyboard = ::GetStdHandle(STD_INPUT_HANDLE);
  INPUT_RECORD input = {};
  DWORD count = 0;
  if (::WaitForSingleObject(keyboard, 100) == WAIT_TIMEOUT) return none;
  if (::ReadConsoleInputW(keyboard, &input, 1, &count) == FALSE) return hung_up;
  const KEY_EVENT_RECORD& key = input.Event.KeyEvent;
  if (input.EventType != KEY_EVENT || key.bKeyDown == FALSE) return none;
  switch (key.wVirtualKeyCode) {
    case VK_UP: return up;
    case VK_DOWN: return down;
    case VK_PRIOR: return page_up;
    case VK_NEXT: return page_down;
    case VK_HOME: return home;
    case VK_RETURN: return '\n';
    default: return key.uChar.UnicodeChar != 0 ? static_cast<int>(key.uChar.UnicodeChar) : none;
  }
}

}  // namespace sampler::cli
