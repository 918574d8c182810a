#pragma once

#include <sys/types.h>
#include <termios.h>

#include <string>

namespace sampler::cli {

// Puts the terminal back where ncurses cannot: on Ctrl-Z, and after a crash or SIGKILL, for which a small process
// stays behind. There may be only one.
class TerminalKeeper {
 public:
  // Writing `farewell` and setting `usual` undo all that was done to the terminal.
  TerminalKeeper(const termios& usual, std::string farewell);
  TerminalKeeper(const TerminalKeeper&) = delete;
  TerminalKeeper& operator=(const TerminalKeeper&) = delete;
  ~TerminalKeeper();

  // True from Ctrl-Z until `take_back`.
  bool is_given_back() const;
  // False while the program is in the background.
  bool take_back();

 private:
  pid_t survivor_ = -1;
  int lifeline_ = -1;
};

}  // namespace sampler::cli
