#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace sampler::cli {

// The whole terminal, for as long as this lives. It is given back on Ctrl-Z, and however the program ends.
// Make it before any thread is started, and then use it from one thread at a time.
class Screen {
 public:
  enum Key : int { none = -1, hung_up = -2, up = -3, down = -4, page_up = -5, page_down = -6, home = -7 };
  enum class Look : std::uint8_t { plain, strong, faint, reversed };
  struct Line {
    std::string text;
    Look look = Look::plain;
  };

  // Throws UsageError unless stdin and stdout are a terminal that can do this.
  static void check();

  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  std::size_t height() const;
  std::size_t width() const;
  // Lines are cut to the width.
  void draw(const std::vector<Line>& lines);
  // A character or a Key. Waits a tenth of a second at most.
  int read_key();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sampler::cli
