#include "cli/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace sampler::cli {

std::size_t terminal_width(Stream stream) {
  constexpr std::size_t usual_width = 80;
  const char* kind = std::getenv("TERM");
  winsize size = {};
  if (::ioctl(stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO, TIOCGWINSZ, &size) != 0 ||
      (kind != nullptr && std::string_view(kind) == "dumb"))
    return 0;
  return size.ws_col > 0 ? size.ws_col : usual_width;
}

void show_status_line(std::string_view line) {
  const std::size_t width = terminal_width();
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  pollfd room = {STDERR_FILENO, POLLOUT, 0};
  if (width == 0 || (foreground > 0 && foreground != ::getpgrp()) || ::poll(&room, 1, 0) != 1) return;
  const std::string text = "\r" + std::string(line.substr(0, width - 1)) + "\x1b[K";
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, text.data(), text.size());
}

}  // namespace sampler::cli
