#include "cli/screen.h"

#include <langinfo.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <clocale>
#include <cstdlib>
#include <optional>
#include <thread>

#include "cli/linux/terminal_keeper.h"
#include "cli/usage_error.h"
#include "output/base/text.h"

// Last, since its macros take common words.
#define NCURSES_NOMACROS
#include <curses.h>
#include <termcap.h>

namespace sampler::cli {
namespace {

constexpr std::chrono::milliseconds key_wait(100);

// What the terminal's description gives for these, end to end.
std::string sequence_of(std::initializer_list<const char*> capabilities) {
  static std::string text;
  text.clear();
  for (const char* name : capabilities) {
    if (const char* sequence = tigetstr(name))
      tputs(sequence, 1, [](int byte) { return (text += static_cast<char>(byte), byte); });
  }
  return text;
}

[[noreturn]] void refuse(const std::string& cause) {
  throw UsageError(cause, "from a script, use `sampler attach PID -d 5s` and `sampler report`");
}

}  // namespace

struct Screen::State {
  SCREEN* screen = nullptr;
  std::optional<TerminalKeeper> keeper;
};

void Screen::check() {
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDOUT_FILENO) == 0)
    refuse("`top` needs a terminal on stdin and stdout");
  const char* kind = std::getenv("TERM");
  if (kind == nullptr || std::string_view(kind) == "dumb")
    refuse("`top` needs a terminal that can redraw, and TERM names none");
}

Screen::Screen() : state_(std::make_unique<State>()) {
  // Names are UTF-8 whatever the locale, and a production box often has none.
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(::nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C.UTF-8");
  termios usual = {};
  ::tcgetattr(STDIN_FILENO, &usual);
  // Nor may it know the terminal that one logs in from.
  for (const char* kind : {static_cast<const char*>(nullptr), "xterm"}) {
    if (state_->screen == nullptr) state_->screen = newterm(kind, stdout, stdin);
  }
  if (state_->screen == nullptr) refuse("no description of this terminal is installed (ncurses-base has them)");
  cbreak();
  noecho();
  state_->keeper.emplace(usual, sequence_of({"sgr0", "cnorm", "rmkx", "rmcup"}));
  keypad(stdscr, true);
  set_escdelay(static_cast<int>(key_wait.count()));
  wtimeout(stdscr, static_cast<int>(key_wait.count()));
  curs_set(0);
}

Screen::~Screen() {
  if (!state_->keeper->is_given_back()) endwin();
  delscreen(state_->screen);
}

std::size_t Screen::height() const { return static_cast<std::size_t>(getmaxy(stdscr)); }

std::size_t Screen::width() const { return static_cast<std::size_t>(getmaxx(stdscr)); }

void Screen::draw(const std::vector<Line>& lines) {
  constexpr std::array<attr_t, 4> looks = {A_NORMAL, A_BOLD, A_DIM, A_REVERSE};
  if (state_->keeper->is_given_back()) return;
  const std::size_t width = this->width();
  for (std::size_t row = 0; row < height(); ++row) {
    // Wide characters may run into the next row, which is cleared in its turn.
    wmove(stdscr, static_cast<int>(row), 0);
    wclrtoeol(stdscr);
    if (row >= lines.size()) continue;
    std::string text = output::shortened(lines[row].text, width);
    if (lines[row].look == Look::reversed) text.append(width - output::character_count(text), ' ');
    wattrset(stdscr, static_cast<int>(looks.at(static_cast<std::size_t>(lines[row].look))));
    waddstr(stdscr, text.c_str());
  }
  wrefresh(stdscr);
}

int Screen::read_key() {
  if (state_->keeper->is_given_back()) {
    std::this_thread::sleep_for(key_wait);
    if (!state_->keeper->take_back()) return none;
    const std::string greeting = sequence_of({"smcup", "smkx", "civis"});
    [[maybe_unused]] const ssize_t written = ::write(STDOUT_FILENO, greeting.data(), greeting.size());
    clearok(curscr, true);
    return KEY_RESIZE;
  }
  pollfd input = {STDIN_FILENO, 0, 0};
  if (::poll(&input, 1, 0) > 0) return hung_up;
  switch (const int key = wgetch(stdscr)) {
    case ERR: return none;
    case KEY_UP: return up;
    case KEY_DOWN: return down;
    case KEY_PPAGE: return page_up;
    case KEY_NPAGE: return page_down;
    case KEY_HOME: return home;
    default: return key;
  }
}

}  // namespace sampler::cli
