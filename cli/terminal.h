#pragma once

#include <cstddef>
#include <string_view>

namespace sampler::cli {

// The columns of the terminal on stderr; 0 if it is none, or one that cannot redraw a line.
std::size_t terminal_width();

// Replaces the terminal's last line by `line`, which must be ASCII. Does nothing where that would have to wait,
// or from the background.
void show_status_line(std::string_view line);

}  // namespace sampler::cli
