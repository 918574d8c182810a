#pragma once

#include <cstddef>
#include <string_view>

namespace sampler::cli {

enum class Stream : bool { out, err };

// The columns of the terminal there; 0 if it is none, or one that cannot redraw a line.
std::size_t terminal_width(Stream stream = Stream::err);

// Replaces the terminal's last line by `line`, which must be ASCII. Does nothing where that would have to wait,
// or from the background.
void show_status_line(std::string_view line);

}  // namespace sampler::cli
